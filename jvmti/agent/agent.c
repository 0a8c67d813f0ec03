/* The entry points of libstubscope-jvmti.so. The JVM calls them one at a time. */
#include <dlfcn.h>
#include <jvmti.h>
#include <link.h>

#include "jvmti/agent/blobs.h"
#include "jvmti/agent/classes.h"
#include "jvmti/agent/code_heap.h"
#include "jvmti/agent/messages.h"
#include "jvmti/agent/method_cache.h"
#include "jvmti/agent/methods.h"
#include "jvmti/agent/probes.h"
#include "jvmti/agent/publisher.h"
#include "jvmti/agent/stack_pages.h"
#include "jvmti/agent/vector.h"

typedef bool start_fn(JavaVM *vm, const char *text, bool is_running);
JNIEXPORT start_fn stubscope_jvmti_start;

static jvmtiEnv *event_env;
static bool wants_probes_at_start;

/* Some blobs have no event of their own, and the first methods run and are compiled before any is
 * sent. */
static void replay(jvmtiEnv *jvmti) {
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    classes_start();
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jni, (void)thread;
    replay(jvmti);
    if (wants_probes_at_start)
        probes_enable();
}

/* Unlike the capabilities for redefinition or breakpoints, these deoptimize nothing. */
static jvmtiError subscribe(jvmtiEnv *jvmti) {
    const jvmtiCapabilities capabilities = {
        .can_generate_compiled_method_load_events = 1,
        .can_get_source_file_name = 1,
        .can_get_line_numbers = 1,
    };
    const jvmtiEventCallbacks callbacks = {
        .VMInit = on_vm_init,
        .ClassPrepare = on_class_prepare,
        .DynamicCodeGenerated = on_dynamic_code,
        .CompiledMethodLoad = on_method_load,
        .CompiledMethodUnload = on_method_unload,
    };
    static const jvmtiEvent events[] = {
        JVMTI_EVENT_VM_INIT,
        JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
        JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
        JVMTI_EVENT_COMPILED_METHOD_LOAD,
    };
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &capabilities);
    if (!error)
        error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    for (size_t i = 0; !error && i < COUNT_OF(events); i++)
        error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
    return error;
}

static bool start_agent(JavaVM *vm, bool is_running) {
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK) {
        log_message("this JVM has no JVMTI, so its code is not published");
        return false;
    }
    vm_structs_open(vm);
    code_heap_open();
    method_cache_open();
    classes_open(jvmti, vm, is_running);
    jvmtiError error = subscribe(jvmti);
    if (error) {
        log_message("this JVM does not report its code (JVMTI error %d), so nothing is published",
                    error);
        (*jvmti)->DisposeEnvironment(jvmti);
        return false;
    }
    event_env = jvmti;
    if (is_running)
        replay(jvmti);
    return true;
}

static bool apply(JavaVM *vm, const struct agent_options *options, bool is_running) {
    if (!publisher_open(options) || (!event_env && !start_agent(vm, is_running)))
        return false;
    if (!is_running) {
        wants_probes_at_start |= options->probes;
        return true;
    }
    return !options->probes || probes_enable();
}

bool stubscope_jvmti_start(JavaVM *vm, const char *text, bool is_running) {
    struct agent_options options;
    bool understood = options_parse(text, &options);
    /* An attach that gave up has removed its file, and its request may still be in the queue. */
    if (*options.messages && !messages_redirect(options.messages) && is_running)
        return false;
    if (!understood)
        log_message("bad option '%s', so the agent does nothing; it takes probes, dir=FOLDER and "
                    "sinks=journal+perfmap+jitdump+ring+gdb",
                    options.refused);
    bool started = understood && apply(vm, &options, is_running);
    messages_restore();
    return started;
}

static int find_first_copy(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    bool found = strstr(object->dlpi_name, "libstubscope-jvmti") != NULL;
    if (found)
        *(const char **)path = object->dlpi_name;
    return found;
}

/* A JVM may be given the agent from two paths. Both would publish everything, and move the same
 * pages, so the copy that was loaded first does all the work. */
static start_fn *first_copy(void) {
    const char *path = NULL;
    dl_iterate_phdr(find_first_copy, &path);
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    start_fn *start = library ? (start_fn *)dlsym(library, "stubscope_jvmti_start") : NULL;
    return start ? start : stubscope_jvmti_start;
}

/* Any result but JNI_OK would stop the JVM from starting. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    stack_pages_touch();
    first_copy()(vm, options, false);
    return JNI_OK;
}

/* JDK 17 loads an agent even while it is starting, before JVMTI is available. JNI_EDETACHED tells
 * `stubscope attach` to retry. */
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    jvmtiEnv *jvmti;
    jint result = (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0);
    if (result == JNI_EDETACHED)
        return result;
    if (result == JNI_OK)
        (*jvmti)->DisposeEnvironment(jvmti);
    return first_copy()(vm, options, true) ? JNI_OK : JNI_ERR;
}
