/* The entry points of stubscope-v8.node: as an addon, and from its loader. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "perfmap/base/clock.h"
#include "v8/agent/environment_hook.h"
#include "v8/agent/events.h"
#include "v8/agent/layout.h"
#include "v8/agent/publisher.h"

#define EXPORTED __attribute__((visibility("default")))
#define MESSAGE_PREFIX "stubscope: "

/* `record` has no use for a perf map. It reads instructions from the jitdump, to unwind them. */
#define SINKS_FOR_RECORD (PERFMAP_SINK_JOURNAL | PERFMAP_SINK_JITDUMP | PERFMAP_SINK_RING)

struct napi_env;
struct napi_value;
EXPORTED struct napi_value *napi_register_module_v1(struct napi_env *environment,
                                                    struct napi_value *exports);
EXPORTED void stubscope_v8_preload(void);

static struct perfmap *map;
/* In node, a thread has one isolate for life. */
static _Thread_local bool has_started;
/* Some code runs while node sets an isolate up, and nothing moves it so early. */
static _Thread_local uint64_t since_ns;

/* V8 accepts _ in place of - in its options. */
static bool mentions(char *text, const char *option) {
    for (char *underscore = text; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    return strstr(text, option);
}

static bool has_option(const char *option) {
    char *text = strdup(getenv("NODE_OPTIONS") ?: "");
    bool found = text && mentions(text, option);
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    for (size_t size = 0; arguments && !found && getdelim(&text, &size, '\0', arguments) > 0;)
        found = *text == '-' && mentions(text, option);
    if (arguments)
        fclose(arguments);
    free(text);
    return found;
}

/* V8 would overwrite our lines in its perf map, and perf would inject both jitdumps. */
static uint32_t without_v8s_own(uint32_t sinks) {
    if (has_option("--perf-basic-prof"))
        sinks &= ~(uint32_t)PERFMAP_SINK_PERFMAP;
    if (has_option("--perf-prof"))
        sinks &= ~(uint32_t)PERFMAP_SINK_JITDUMP;
    return sinks;
}

static void log_diagnostic(void *context, const struct perfmap_diagnostic *diagnostic) {
    (void)context;
    static atomic_int last_error;
    if (atomic_exchange(&last_error, diagnostic->error) != diagnostic->error)
        dprintf(STDERR_FILENO, MESSAGE_PREFIX "%s\n", diagnostic->message);
}

/* A second handle adds its sinks to the first's. Neither is closed: workers may outlive main. */
static void open_map(uint32_t sinks, perfmap_diagnostic_fn *diagnostic) {
    const char *chosen = secure_getenv("STUBSCOPE_SINKS");
    const struct perfmap_options options = {
        .size = sizeof options,
        .sinks = chosen && *chosen ? 0 : without_v8s_own(sinks),
        .diagnostic = diagnostic,
    };
    struct perfmap *handle;
    if (perfmap_open(&options, &handle) == 0 && !map) {
        publisher_start(handle);
        map = handle;
    }
}

static void start(struct isolate *isolate, void *context) {
    (void)context;
    if (map && isolate && !has_started) {
        has_started = true;
        events_start(isolate, since_ns ?: monotonic_ns());
    }
}

static void open_as_addon(void) {
    if (map || layout_open())
        open_map(PERFMAP_SINKS_DEFAULT, log_diagnostic);
    else
        dprintf(STDERR_FILENO,
                MESSAGE_PREFIX "the agent does not know this V8 (%s), so it does nothing; use node "
                               "18, 20, 22 or 24 to 26, or start node with --perf-basic-prof\n",
                v8_version ? v8_version() : "no version");
}

/* node calls it in the main thread and in each worker. */
struct napi_value *napi_register_module_v1(struct napi_env *environment,
                                           struct napi_value *exports) {
    (void)environment;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_as_addon);
    if (map)
        start(v8_current_isolate(), NULL);
    return exports;
}

static void open_for_record(void) {
    open_map(SINKS_FOR_RECORD, NULL);
}

/* No earlier than the truth: it leaves out the time that the thread has slept. */
static uint64_t thread_start_ns(void) {
    char times[64] = "", *waited;
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (file) {
        if (!fgets(times, sizeof times, file))
            *times = '\0';
        fclose(file);
    }
    uint64_t ran = strtoull(times, &waited, 10);
    return monotonic_ns() - ran - strtoull(waited, NULL, 10);
}

/* node's own functions are not in the heap yet. They are when the first of them is called. */
static void on_environment(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct isolate *isolate = v8_current_isolate();
    if (!isolate || has_started)
        return;
    int error = errno;
    since_ns = since_ns ?: thread_start_ns();
    pthread_once(&once, open_for_record);
    v8_request_interrupt(isolate, start, NULL);
    errno = error;
}

/* Before main. It prints nothing: `record` says what went unnamed. What V8 collects for us would
 * end up in a snapshot that it builds. */
void stubscope_v8_preload(void) {
    int error = errno;
    since_ns = monotonic_ns();
    if (layout_open() && !has_option("--build-snapshot") && !has_option("--build-sea") &&
        !has_option("--experimental-sea-config"))
        environment_hook_install(on_environment);
    errno = error;
}
