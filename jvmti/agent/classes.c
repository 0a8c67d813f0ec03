#include "jvmti/agent/classes.h"

#include <pthread.h>
#include <stdatomic.h>

#include "jvmti/agent/callback_gate.h"
#include "jvmti/agent/code_heap.h"
#include "jvmti/agent/history.h"
#include "jvmti/agent/messages.h"
#include "jvmti/agent/metadata.h"
#include "jvmti/agent/mirrors.h"
#include "jvmti/agent/names.h"
#include "jvmti/agent/overloads.h"
#include "jvmti/agent/publisher.h"
#include "jvmti/agent/redefinition.h"
#include "jvmti/agent/unloading.h"
#include "perfmap/base/clock.h"

#define BATCH_FUNCTIONS 128
#define BATCH_TEXT (4 * JAVA_NAME_SIZE)
#define LOCAL_REFERENCES 16

static JavaVM *java_vm;
static jvmtiEnv *event_env;
static uint64_t opened_ns;
static bool is_readable;
static uintptr_t boot_loader;

/* Held while metadata is read, so that no redefinition begins meanwhile. Never held across a call
 * into the JVM, where a debugger may suspend the thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_publishing, has_published_loaded;
/* An agent that is attached to a starting JVM hears VMInit too. */
static atomic_bool has_started;

/*
 * A redefinition's methods run from some moment within its call, and may have the memory of others
 * that ran until then. So they are published as of its end, and what they replace is retired as of
 * its start. Where calls overlap, one may even replace and free another's methods unseen. Then no
 * name holds for memory that was freed, from the start of the first call to the end of the last.
 */
static struct {
    size_t running;
    uint64_t since_ns; /* when none was running last */
    bool have_overlapped;
    bool may_have_run; /* ever */
} redefinitions;

static struct {
    struct perfmap_function functions[BATCH_FUNCTIONS];
    char text[BATCH_TEXT];
    size_t count, text_used;
    line_list lines;
} batch;

/* A run over classes. Those of one loader mostly come together. */
struct pass {
    JNIEnv *jni;
    uint64_t time_ns;
    enum {
        LOADED,
        BEFORE_REDEFINITION,
        AFTER_REDEFINITION,
    } occasion;
    uint64_t doubt_ns; /* from when the names that it replaces may be wrong; 0 if they are right */
    bool missed_redefinitions; /* some may be running, and some may have left old versions */
    uintptr_t loader;          /* whose old versions are listed */
    version_list old_versions;
};

struct class_names {
    char prefix[JAVA_NAME_SIZE]; /* of each method's name */
    char file[JAVA_NAME_SIZE];
};

/* From JVMTI, as for compiled methods: the metadata spells a hidden class otherwise. */
static bool name_class(jclass class, struct class_names *names) {
    char *signature, *file;
    if ((*event_env)->GetClassSignature(event_env, class, &signature, NULL))
        return false;
    format_method(names->prefix, sizeof names->prefix, signature, "");
    names->file[0] = '\0';
    if ((*event_env)->GetSourceFileName(event_env, class, &file) == JVMTI_ERROR_NONE) {
        format_source_file(names->file, sizeof names->file, signature, file);
        (*event_env)->Deallocate(event_env, (unsigned char *)file);
    }
    (*event_env)->Deallocate(event_env, (unsigned char *)signature);
    return true;
}

static void retire_replaced(uint64_t time_ns) {
    struct perfmap_range old;
    for (size_t i = 0; i < batch.count; i++) {
        /* All Methods have one size, so each that is overlapped holds one of the two ends. */
        uint64_t first = batch.functions[i].id,
                 ends[] = {first, first + metadata_method_size() - 1};
        for (size_t end = 0; end < COUNT_OF(ends); end++)
            if (perfmap_lookup_function(publisher_map(), ends[end], &old, NULL, 0) == 0)
                perfmap_retire_function(publisher_map(), (uintptr_t)old.code, time_ns);
    }
}

static void flush(const struct pass *pass, struct watched_class *owner) {
    if (pass->doubt_ns)
        retire_replaced(pass->doubt_ns);
    const struct perfmap_line *lines = batch.lines.items;
    for (size_t i = 0; i < batch.count; lines += batch.functions[i++].line_count)
        batch.functions[i].lines = lines;
    unloading_assign(owner, batch.functions, batch.count);
    if (batch.count > 0)
        perfmap_publish_functions(publisher_map(), batch.functions, batch.count);
    batch.count = batch.text_used = batch.lines.count = 0;
}

static int by_offset(const void *left, const void *right) {
    const struct perfmap_line *a = left, *b = right;
    return (int)a->offset - (int)b->offset;
}

/* Nearly every table is in order already. */
static void sort_lines(struct perfmap_line *lines, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (lines[i].offset < lines[i - 1].offset) {
            qsort(lines, count, sizeof *lines, by_offset);
            return;
        }
    }
}

/* The last entry has no line, so that a register which holds something else picks none. */
static size_t add_lines(const struct method_metadata *method, const char *file) {
    size_t first = batch.lines.count;
    if (*file)
        metadata_read_lines(method, file, &batch.lines);
    if (batch.lines.count == first)
        return 0;
    sort_lines(batch.lines.items + first, batch.lines.count - first);
    VECTOR_APPEND(batch.lines, (struct perfmap_line){method->bytecode_size, 0, file});
    return batch.lines.count - first;
}

static void add_method(const struct method_metadata *method, const struct class_names *names,
                       enum parameter_style style, uint64_t time_ns) {
    char *name = batch.text + batch.text_used;
    size_t length = (size_t)(stpcpy(name, names->prefix) - name);
    format_name(name + length, JAVA_NAME_SIZE - length, method->name);
    if (style != PARAMETERS_NONE)
        append_parameters(name, JAVA_NAME_SIZE, metadata_descriptor(method->address), style);
    batch.text_used += strlen(name) + 1;
    batch.functions[batch.count++] = (struct perfmap_function){
        .name = name,
        .id = method->address,
        /* A method whose memory overlaps another's proves that the other was freed. */
        .id_count = metadata_method_size(),
        .first_position = method->bytecode,
        .line_count = add_lines(method, names->file),
        .time_ns = time_ns,
    };
}

static void publish_version(const struct pass *pass, struct class_version version,
                            const struct class_names *names, struct watched_class *owner) {
    static struct method_metadata method;
    struct overloads overloads = {0};
    for (size_t i = 0, count = metadata_count_methods(version.klass); i < count; i++) {
        if (batch.count == BATCH_FUNCTIONS || batch.text_used > BATCH_TEXT - JAVA_NAME_SIZE)
            flush(pass, owner);
        if (i == overloads.end)
            overloads = overloads_from(version.klass, i);
        if (metadata_read_method(version, i, &method))
            add_method(&method, names, overloads.style, pass->time_ns);
    }
    flush(pass, owner);
}

static void publish_versions(struct pass *pass, uintptr_t klass, const struct class_names *names,
                             struct watched_class *owner) {
    if (pass->missed_redefinitions && pass->loader != metadata_loader_of(klass)) {
        pass->loader = metadata_loader_of(klass);
        pass->old_versions.count = 0;
        metadata_list_old_versions(pass->loader, &pass->old_versions);
    }
    for (size_t i = 0; i < pass->old_versions.count; i++)
        if (pass->old_versions.items[i].holder == klass)
            publish_version(pass, pass->old_versions.items[i], names, owner);
    publish_version(pass, (struct class_version){klass, klass}, names, owner);
}

static void publish_class(struct pass *pass, jclass class) {
    /* Not on the stack, of which a thread that loads a class may have little left. */
    struct class_names *names = malloc(sizeof *names);
    uintptr_t klass = mirror_klass(pass->jni, class);
    if (names && klass && name_class(class, names)) {
        bool is_redefined = pass->occasion != LOADED;
        struct watched_class *owner =
            is_redefined || metadata_loader_of(klass) != boot_loader
                ? unloading_watch(pass->jni, class, is_redefined ? klass : 0)
                : NULL;
        pthread_mutex_lock(&lock);
        bool has_doubt = pass->occasion == AFTER_REDEFINITION || redefinitions.have_overlapped;
        pass->doubt_ns = has_doubt ? redefinitions.since_ns : 0;
        bool is_stable = !pass->missed_redefinitions && redefinitions.running == 0;
        if (is_stable || metadata_guard())
            publish_versions(pass, klass, names, owner);
        metadata_unguard();
        /* A sweep must not end a name later than the redefinition that took its memory began. */
        uint64_t sweep_ns = redefinitions.running ? redefinitions.since_ns : 0;
        pthread_mutex_unlock(&lock);
        if (owner)
            unloading_add(pass->jni, owner, sweep_ns);
    }
    free(names);
}

/* Linking may still replace the methods of a class that is not prepared. Its event will come. */
static void publish_prepared(struct pass pass, const jclass *classes, jint count) {
    for (jint i = 0, status; classes && i < count; i++)
        if ((*event_env)->GetClassStatus(event_env, classes[i], &status) == JVMTI_ERROR_NONE &&
            (status & JVMTI_CLASS_STATUS_PREPARED))
            publish_class(&pass, classes[i]);
    free(pass.old_versions.items);
}

void JNICALL on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class) {
    (void)jvmti, (void)thread;
    SCOPED_GATE(is_open);
    if (is_open)
        publish_class(&(struct pass){.jni = jni}, class);
}

JNIEnv *current_jni(void) {
    JNIEnv *jni;
    return (*java_vm)->GetEnv(java_vm, (void **)&jni, JNI_VERSION_1_6) == JNI_OK ? jni : NULL;
}

/* The methods that are about to be replaced are published again, as ones that may be freed. */
void classes_begin_redefinition(const jclass *classes, jint count) {
    pthread_mutex_lock(&lock);
    if (redefinitions.running++ == 0)
        redefinitions.since_ns = monotonic_ns();
    redefinitions.have_overlapped = redefinitions.running > 1;
    redefinitions.may_have_run = true;
    bool is_due = is_publishing;
    pthread_mutex_unlock(&lock);
    struct pass pass = {current_jni(), .occasion = BEFORE_REDEFINITION};
    SCOPED_GATE(is_open);
    if (is_open && is_due && pass.jni)
        publish_prepared(pass, classes, count);
}

static void retire_freed(JNIEnv *jni) {
    pthread_mutex_lock(&lock);
    uint64_t since_ns = redefinitions.have_overlapped ? redefinitions.since_ns : 0;
    if (since_ns && metadata_guard())
        unloading_retire_replaced(since_ns);
    metadata_unguard();
    pthread_mutex_unlock(&lock);
    if (since_ns)
        unloading_sweep(jni, since_ns);
}

void classes_end_redefinition(const jclass *classes, jint count) {
    struct pass pass = {current_jni(), .occasion = AFTER_REDEFINITION};
    pthread_mutex_lock(&lock);
    pass.missed_redefinitions = redefinitions.have_overlapped || !has_published_loaded;
    bool is_due = is_publishing;
    pthread_mutex_unlock(&lock);
    SCOPED_GATE(is_open);
    if (is_open && is_due && pass.jni) {
        publish_prepared(pass, classes, count);
        retire_freed(pass.jni);
    }
    pthread_mutex_lock(&lock);
    redefinitions.have_overlapped &= --redefinitions.running > 0;
    pthread_mutex_unlock(&lock);
}

static bool is_published_as(uintptr_t method, const char *name) {
    static char known[JAVA_NAME_SIZE];
    return perfmap_lookup_function(publisher_map(), method, NULL, known, sizeof known) == 0 &&
           strcmp(known, name) == 0;
}

void classes_check_method(jmethodID id, uintptr_t method, const char *name) {
    pthread_mutex_lock(&lock);
    bool is_missed = has_published_loaded && redefinitions.may_have_run && !redefinitions.running &&
                     !is_published_as(method, name);
    pthread_mutex_unlock(&lock);
    jclass class;
    if (is_missed && (*event_env)->GetMethodDeclaringClass(event_env, id, &class) == 0)
        publish_prepared((struct pass){current_jni(), .missed_redefinitions = true}, &class, 1);
}

/* With the lock. 0 if the class has no such Method. */
static uintptr_t find_method(uintptr_t klass, const char *name) {
    uintptr_t found = 0;
    if (klass && (!redefinitions.may_have_run || metadata_guard()))
        for (size_t i = metadata_count_methods(klass); !found && i-- > 0;)
            if (is_published_as(metadata_method_at(klass, i), name))
                found = metadata_method_at(klass, i);
    metadata_unguard();
    return found;
}

static uintptr_t klass_of(jclass class) {
    pthread_mutex_lock(&lock);
    JNIEnv *jni = has_published_loaded ? current_jni() : NULL;
    pthread_mutex_unlock(&lock);
    return jni ? mirror_klass(jni, class) : 0;
}

void classes_add_parameters(jclass class, uintptr_t method, const char *descriptor,
                            char name[JAVA_NAME_SIZE]) {
    uintptr_t klass = method ? 0 : klass_of(class);
    size_t length = strlen(name);
    pthread_mutex_lock(&lock);
    for (enum parameter_style style = PARAMETERS_NONE; style <= PARAMETERS_QUALIFIED; style++) {
        append_parameters(name, JAVA_NAME_SIZE, descriptor, style);
        if (method ? is_published_as(method, name) : find_method(klass, name) != 0)
            break;
        name[length] = '\0';
    }
    pthread_mutex_unlock(&lock);
}

/* The word lies right behind the Method. */
void classes_edit_native(jclass class, const char *name, void (*edit)(void **function)) {
    uintptr_t klass = klass_of(class);
    pthread_mutex_lock(&lock);
    uintptr_t method = redefinitions.running ? 0 : find_method(klass, name);
    if (method)
        edit((void **)(method + metadata_method_size()));
    pthread_mutex_unlock(&lock);
}

static bool find_boot_loader(JNIEnv *jni) {
    jclass object = (*jni)->FindClass(jni, "java/lang/Object");
    uintptr_t klass = object ? mirror_klass(jni, object) : 0;
    boot_loader = klass ? metadata_loader_of(klass) : 0;
    return boot_loader != 0;
}

static bool publish_loaded(JNIEnv *jni) {
    if (!mirrors_open(jni) || !find_boot_loader(jni))
        return false;
    pthread_mutex_lock(&lock);
    is_publishing = true;
    struct pass pass = {jni, opened_ns, .missed_redefinitions = redefinitions.may_have_run};
    pthread_mutex_unlock(&lock);
    jclass *classes;
    jint count;
    if ((*event_env)
            ->SetEventNotificationMode(event_env, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL) ||
        (*event_env)->GetLoadedClasses(event_env, &count, &classes))
        return false;
    pass.time_ns = history_of_classes() ?: opened_ns;
    /* -Xcheck:jni would warn of so many references. */
    (*jni)->EnsureLocalCapacity(jni, count + LOCAL_REFERENCES);
    publish_prepared(pass, classes, count);
    pthread_mutex_lock(&lock);
    has_published_loaded = true;
    pthread_mutex_unlock(&lock);
    (*event_env)->Deallocate(event_env, (unsigned char *)classes);
    return true;
}

void classes_open(jvmtiEnv *jvmti, JavaVM *vm, bool is_running) {
    java_vm = vm;
    event_env = jvmti;
    opened_ns = monotonic_ns();
    is_readable = metadata_open(jvmti);
    if (!is_readable)
        return;
    redefinition_watch(jvmti);
    pthread_mutex_lock(&lock);
    redefinitions.may_have_run |= is_running && metadata_may_be_redefined();
    pthread_mutex_unlock(&lock);
}

bool jvm_is_live(void) {
    jvmtiPhase phase;
    return !(*event_env)->GetPhase(event_env, &phase) && phase == JVMTI_PHASE_LIVE;
}

void classes_start(void) {
    if (atomic_exchange(&has_started, true))
        return;
    JNIEnv *jni = is_readable ? current_jni() : NULL;
    bool has_frame = jni && (*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) == JNI_OK;
    /* Of a JVM with no tables at all, the interpreter's message has told. */
    if ((!has_frame || !publish_loaded(jni)) && code_heap_is_known() && jvm_is_live())
        log_message("this JVM's tables (gHotSpotVMStructs) do not describe its classes, so "
                    "interpreted frames show no method");
    if (has_frame)
        (*jni)->PopLocalFrame(jni, NULL);
}

void classes_close(void) {
    (*event_env)
        ->SetEventNotificationMode(event_env, JVMTI_DISABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
    redefinition_unwatch(event_env);
    pthread_mutex_lock(&lock);
    is_publishing = has_published_loaded = false;
    pthread_mutex_unlock(&lock);
    VECTOR_FREE(batch.lines);
    if (atomic_exchange(&has_started, false)) {
        unloading_close(current_jni());
        mirrors_close(current_jni());
    }
}
