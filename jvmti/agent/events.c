#include "jvmti/agent/events.h"

#include "jvmti/agent/blobs.h"
#include "jvmti/agent/callback_gate.h"
#include "jvmti/agent/classes.h"
#include "jvmti/agent/code_heap.h"
#include "jvmti/agent/history.h"
#include "jvmti/agent/load_time.h"
#include "jvmti/agent/messages.h"
#include "jvmti/agent/method_cache.h"
#include "jvmti/agent/methods.h"
#include "jvmti/agent/probes.h"
#include "jvmti/agent/publisher.h"
#include "jvmti/agent/thread_names.h"
#include "perfmap/base/vector.h"

/* Never disposed of, since the JVM may be about to call back with it. */
static jvmtiEnv *event_env;
static bool wants_probes_at_start;
static enum {
    STOPPED,
    RUNNING,
    STOPPING, /* a callback was still running */
} state;

/* Some blobs have no event of their own, and the first methods run and are compiled before any is
 * sent. */
static void replay(jvmtiEnv *jvmti) {
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    classes_start();
    methods_start(jvmti);
    thread_names_start(jvmti, current_jni());
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jni, (void)thread;
    SCOPED_GATE(is_open);
    if (!is_open)
        return;
    history_begin(load_time_began());
    replay(jvmti);
    history_end();
    if (wants_probes_at_start)
        probes_enable();
}

static jvmtiError switch_events(jvmtiEventMode mode) {
    static const jvmtiEvent events[] = {
        JVMTI_EVENT_VM_INIT,
        JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
        JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
        JVMTI_EVENT_COMPILED_METHOD_LOAD,
    };
    jvmtiError error = JVMTI_ERROR_NONE;
    for (size_t i = 0; !error && i < COUNT_OF(events); i++)
        error = (*event_env)->SetEventNotificationMode(event_env, mode, events[i], NULL);
    return error;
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
        .ThreadStart = on_thread_start,
        .ThreadEnd = on_thread_end,
        .ClassPrepare = on_class_prepare,
        .DynamicCodeGenerated = on_dynamic_code,
        .CompiledMethodLoad = on_method_load,
        .CompiledMethodUnload = on_method_unload,
    };
    return (*jvmti)->AddCapabilities(jvmti, &capabilities)
               ?: (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks)
                      ?: switch_events(JVMTI_ENABLE);
}

static bool open_jvm(JavaVM *vm) {
    if ((*vm)->GetEnv(vm, (void **)&event_env, JVMTI_VERSION_1_0) != JNI_OK) {
        log_message("this JVM has no JVMTI, so its code is not published");
        return false;
    }
    vm_structs_open(vm);
    code_heap_open();
    method_cache_open();
    return true;
}

static bool begin(JavaVM *vm, const struct agent_options *options, bool is_running) {
    if (!event_env && !open_jvm(vm))
        return false;
    state = RUNNING;
    classes_open(event_env, vm, is_running);
    callback_gate_open();
    jvmtiError error = subscribe(event_env);
    if (error) {
        log_message("this JVM does not report its code (JVMTI error %d), so nothing is published",
                    error);
        events_stop();
        return false;
    }
    if (!is_running)
        return true;
    /* Only a recording has use for the past. */
    if (options->temporary)
        history_begin(0);
    replay(event_env);
    history_end();
    if (jvm_is_live())
        return true;
    log_message(MESSAGE_ENDED);
    return false;
}

bool events_start(JavaVM *vm, const struct agent_options *options, bool is_running) {
    if ((state == STOPPING && !events_stop()) || !publisher_open(options) ||
        (state == STOPPED && !begin(vm, options, is_running)))
        return false;
    if (!is_running) {
        wants_probes_at_start |= options->probes;
        return true;
    }
    return !options->probes || probes_enable();
}

bool events_stop(void) {
    if (state == STOPPED)
        return true;
    state = STOPPING;
    switch_events(JVMTI_DISABLE);
    thread_names_stop(current_jni());
    probes_disable();
    if (!callback_gate_close()) {
        log_message("the agent has stopped, but keeps its files, because a thread is suspended "
                    "inside it; resume that thread and try again");
        return false;
    }
    classes_close();
    methods_close();
    blobs_close();
    probes_close();
    publisher_close();
    state = STOPPED;
    return true;
}
