#include "jvmti/agent/tracing/rewriting.h"

#include <stdio.h>
#include <string.h>

#include "jvmti/agent/tracing/helpers.h"
#include "jvmti/agent/tracing/points.h"
#include "jvmti/agent/tracing/refusals.h"
#include "perfmap/base/vector.h"

struct rewritten_class {
    class_key key;
    tracer_set tracers;
};

static VECTOR(struct rewritten_class) rewritten;

_Thread_local tracer_set starting_tracer;

static struct rewritten_class *find_rewritten(class_key key) {
    for (size_t i = 0; i < rewritten.count; i++)
        if (rewritten.items[i].key == key)
            return &rewritten.items[i];
    return NULL;
}

tracer_set rewritten_for(class_key key) {
    const struct rewritten_class *class = find_rewritten(key);
    return class ? class->tracers : 0;
}

bool rewrites_exist(void) {
    return rewritten.count > 0;
}

void set_rewritten_for(class_key key, tracer_set set) {
    struct rewritten_class *class = find_rewritten(key);
    if (class && set)
        class->tracers = set;
    else if (class)
        *class = rewritten.items[--rewritten.count];
    else if (set)
        VECTOR_APPEND(rewritten, (struct rewritten_class){key, set});
}

void outdate_rewrites(tracer_set stopped, tracer_set mark) {
    for (size_t i = 0; i < rewritten.count; i++)
        if (rewritten.items[i].tracers & stopped)
            rewritten.items[i].tracers = (rewritten.items[i].tracers & ~stopped) | mark;
}

void forget_outdated(void) {
    for (size_t i = rewritten.count; i-- > 0;)
        if ((rewritten.items[i].tracers & (OUTDATED | UNLINKED)) == OUTDATED)
            rewritten.items[i] = rewritten.items[--rewritten.count];
}

/* A class is rewritten once for attach points, and then once more for counts. */
struct pass {
    JNIEnv *jni;
    jobject loader;
    jclass class; /* NULL while it is loading */
    const char *class_name;
    bool adds_points;
    struct class_file file;
    struct method_hooks *hooks;
    struct planned_method {
        struct named_method named;
        tracer_set tracers;
        const char *refusal;
        struct point_shape shape;
    } * methods;
};

/* Gives the tracers that match it. */
static tracer_set plan_method(struct pass *pass, tracer_set among, size_t index) {
    const struct class_member *member = &pass->file.methods[index];
    struct planned_method *method = &pass->methods[index];
    method->named =
        name_method(pass->class_name, pass->file.methods, pass->file.method_count, index);
    const char *name = method->named.name;
    if (!name)
        return 0;
    method->refusal =
        refusal_by_name(pass->class_name, member->access) ?: refusal_by_code(&pass->file, member);

    SCOPED_TRACERS_LOCK;
    int32_t slot = slot_find(name);
    tracer_set matched = method->tracers = tracers_of_method(among, name, member->access);
    if (method->refusal)
        return matched;
    method->tracers = tracers_admit(matched, &method->named, &slot);
    bool keeps_points = pass->adds_points && has_points(slot) && !(member->access & ACCESS_BRIDGE);
    if (!method->tracers && !keeps_points)
        return matched;
    if (pass->adds_points)
        method->shape = shape_of(member->descriptor);
    pass->hooks[index] = pass->adds_points ? hooks_that_probe(slot, &method->shape)
                         : method->tracers & tracers_in_mode(METHODS_TIME) ? hooks_that_time(slot)
                                                                           : hooks_that_count(slot);
    return matched | (pass->adds_points ? KEPT_POINTS : 0);
}

static const char *prepare_helpers(const struct pass *pass, size_t index) {
    if (pass->adds_points && !helpers_define_shape(pass->jni, &pass->methods[index].shape))
        return "the JVM did not accept the probe's class";
    if (!helpers_are_visible(pass->jni, pass->loader, pass->class, &pass->hooks[index]))
        return "its class loader hides the probe's class";
    /* Only a tracer may add them: a detach waits for it, but not for a class that is loading. */
    SCOPED_TRACERS_LOCK;
    return pass->adds_points && pass->methods[index].tracers ? points_add(pass->hooks[index].id)
                                                             : NULL;
}

static void report(const struct pass *pass, bool is_rewritten) {
    SCOPED_TRACERS_LOCK;
    for (size_t i = 0; i < pass->file.method_count; i++) {
        const struct planned_method *method = &pass->methods[i];
        const char *refusal = method->refusal ?: pass->hooks[i].refusal;
        if (!refusal && !is_rewritten)
            refusal = "its class could not be rewritten";
        tracers_report(method->tracers, &method->named, pass->hooks[i].id, refusal);
        free(method->named.name);
    }
}

static void report_unread(const struct pass *pass, tracer_set among) {
    char problem[512];
    snprintf(problem, sizeof problem, "a class file of %s could not be read, so it is not traced",
             pass->class_name);
    SCOPED_TRACERS_LOCK;
    EACH_TRACER (tracer, among & active_tracers)
        tracer_report_problem(tracer, problem);
}

/* Replaces `version`, whose bytes are ours if it has a capacity. Gives the tracers that matched. */
static tracer_set run_pass(struct pass pass, tracer_set among, struct class_bytes *version) {
    tracer_set matched = 0;
    struct class_bytes out = {0};
    if (classfile_open(&pass.file, version->data, version->size) &&
        (pass.hooks = calloc(pass.file.method_count + 1, sizeof *pass.hooks)) &&
        (pass.methods = calloc(pass.file.method_count + 1, sizeof *pass.methods))) {
        bool has_hooks = false;
        for (size_t i = 0; i < pass.file.method_count; i++) {
            matched |= plan_method(&pass, among, i);
            if (pass.hooks[i].entry.class_name &&
                (pass.methods[i].refusal = prepare_helpers(&pass, i)))
                pass.hooks[i] = (struct method_hooks){0};
            has_hooks |= pass.hooks[i].entry.class_name != NULL;
        }
        if (has_hooks && classfile_rewrite(&pass.file, pass.hooks, &out) != 0) {
            free(out.data);
            out.data = NULL;
        }
        report(&pass, out.data);
    } else {
        report_unread(&pass, among);
    }
    free(pass.hooks);
    free(pass.methods);
    classfile_close(&pass.file);
    if (out.data) {
        free(version->capacity ? version->data : NULL);
        *version = out;
    }
    return matched;
}

/* ClassLoader.defineClass need not be given the name. */
static char *name_of_class_file(const char *given, const struct class_bytes *version) {
    if (given)
        return class_display_name(given);
    struct class_file file;
    char *name =
        classfile_open(&file, version->data, version->size) ? class_display_name(file.name) : NULL;
    classfile_close(&file);
    return name;
}

/* False if a tracer has ended meanwhile, which could not know of this class. */
static bool try_rewrite(struct pass pass, struct class_bytes *version) {
    tracer_set probing, counting;
    uint64_t ended;
    {
        SCOPED_TRACERS_LOCK;
        ended = tracers_ended;
        probing =
            tracers_of_class(starting_tracer & tracers_in_mode(METHODS_PROBE), pass.class_name) |
            (class_has_points(pass.class_name) ? KEPT_POINTS : 0);
        counting = tracers_of_class(tracers_in_mode(METHODS_COUNT) | tracers_in_mode(METHODS_TIME),
                                    pass.class_name);
    }
    if (!probing && !counting && !pass.class)
        return true;
    pass.adds_points = true;
    tracer_set matched = probing ? run_pass(pass, probing, version) : 0;
    pass.adds_points = false;
    matched |= counting ? run_pass(pass, counting, version) : 0;

    class_key key = key_in_loader(pass.class_name, pass.loader);
    SCOPED_TRACERS_LOCK;
    if (ended != tracers_ended)
        return false;
    set_rewritten_for(key, matched && !pass.class ? matched | UNLINKED : matched);
    return true;
}

void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                           const char *name, jobject domain, jint size, const unsigned char *bytes,
                           jint *new_size, unsigned char **new_bytes) {
    (void)domain;
    const struct class_bytes given = {(uint8_t *)bytes, .size = (size_t)size};
    SCOPED_TEXT class_name = name_of_class_file(name, &given);
    for (bool is_done = !class_name; !is_done;) {
        struct class_bytes version = given;
        is_done =
            try_rewrite((struct pass){jni, loader, redefined, .class_name = class_name}, &version);
        if (is_done && version.capacity &&
            !(*jvmti)->Allocate(jvmti, (jlong)version.size, new_bytes)) {
            memcpy(*new_bytes, version.data, version.size);
            *new_size = (jint)version.size;
        }
        free(version.capacity ? version.data : NULL);
    }
}
