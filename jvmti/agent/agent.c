/* The entry points of libstubscope-jvmti.so. The JVM calls them one at a time. */
#include <dlfcn.h>
#include <jvmti.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "jvmti/agent/events.h"
#include "jvmti/agent/input_arguments.h"
#include "jvmti/agent/messages.h"
#include "jvmti/agent/stack_pages.h"
#include "jvmti/agent/tracing/tracing.h"

#define START_PAUSE_US 2000
#define START_PAUSES 5000

typedef bool start_fn(JavaVM *vm, const char *text, bool is_running);
JNIEXPORT start_fn stubscope_jvmti_start;

static bool apply(JavaVM *vm, const struct agent_options *options, bool is_running) {
    static bool is_kept; /* some load was not temporary */
    if (options->detach) {
        if (options->temporary && is_kept)
            return true;
        /* A trace of methods ends with its own client, whatever the last lease does. */
        bool is_restored = options->temporary || tracing_stop();
        is_kept = false;
        return events_stop() && is_restored;
    }
    if (*options->methods) {
        is_kept |= !options->temporary;
        return is_running && tracing_connect(vm, options->methods);
    }
    is_kept |= !options->temporary;
    messages_mute(is_running && !is_kept);
    return events_start(vm, options, is_running);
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
    if (options.temporary && !is_running)
        input_arguments_hide_agent(text);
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

/* A JVM loads an agent even while it is starting, before JVMTI is available. Each refusal would
 * cost a warning from JDK 21, so this waits. JNI_EDETACHED tells `stubscope attach` to retry. */
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    jvmtiEnv *jvmti;
    jint result;
    for (int pauses = 0;
         (result = (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0)) == JNI_EDETACHED &&
         pauses < START_PAUSES;
         pauses++)
        usleep(START_PAUSE_US);
    if (result == JNI_EDETACHED)
        return result;
    if (result == JNI_OK)
        (*jvmti)->DisposeEnvironment(jvmti);
    return first_copy()(vm, options, true) ? JNI_OK : JNI_ERR;
}
