/* Puts the daemon's parts together, and routes each request to one of them. */
#include "daemon/service.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/collector/collector.h"
#include "daemon/collector/queries.h"
#include "daemon/log.h"
#include "daemon/loop.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"
#include "daemon/stubs/requests.h"

#define AGENT_NAME "libstubscope-jvmti.so"
#define SPARE_DESCRIPTORS 128
#define STATUS_INTERVAL_USEC 1000000

struct service {
    sd_event *loop;
    struct listener *listener;
    struct helper *helper;
    struct collector *collector; /* NULL while the ring is off */
    char *ring_off;              /* why */
    struct stub_host *stubs;
    struct stub_worker *worker;
    struct server *server;
    sd_event_source *status_timer;
};

static const struct route {
    const char *command;
    stub_request_handler *for_stubs;
    /* Takes a request that names a process, and any that has no meaning for the stubs. */
    process_request_handler *for_processes;
} routes[] = {
    {"list", serve_stub_list, serve_process_list},
    {"resolve", serve_stub_resolve, serve_process_resolve},
    {"disasm", serve_stub_disasm, NULL},
    {"probe", serve_stub_probe, NULL},
    {"generate", serve_stub_generate, NULL},
    {"call", serve_stub_call, NULL},
    {"ps", NULL, serve_ps},
    {"watch", NULL, serve_watch},
};

static struct collector_totals totals_of(const struct service *service) {
    return service->collector ? collector_totals(service->collector) : (struct collector_totals){0};
}

static void serve_status(struct request *request, const struct service *service) {
    struct collector_totals totals = totals_of(service);
    reply_done(request,
               json_pack("{ss si si sI si ss? sI sI sI sI sI}", "version", STUBSCOPE_VERSION,
                         "protocol", PROTOCOL_VERSION, "pid", getpid(), "stubs",
                         (json_int_t)stubgen_count(service->stubs->generator), "clients",
                         server_client_count(service->server), "ring_off", service->ring_off,
                         "processes", (json_int_t)totals.processes, "symbols",
                         (json_int_t)totals.symbols, "memory", (json_int_t)totals.memory, "events",
                         (json_int_t)totals.events, "lost", (json_int_t)totals.lost));
}

static void follow_route(struct request *request, const struct route *route, bool names_process,
                         struct service *service) {
    uid_t user = request_user(request);
    if (names_process || !route->for_stubs) {
        if (!route->for_processes)
            reply_error(request, DAEMON_ERROR_MALFORMED, "%s takes no pid", route->command);
        else if (!service->collector)
            reply_error(request, DAEMON_ERROR_RING_OFF, "the daemon's eBPF ring is off: %s",
                        service->ring_off);
        else
            route->for_processes(request, service->collector);
    } else if (user == 0 || user == geteuid()) {
        route->for_stubs(request, service->stubs, service->worker);
    } else {
        reply_error(request, DAEMON_ERROR_DENIED,
                    "permission denied: only root and the daemon's user may use its stubs");
    }
}

static void dispatch(struct request *request, void *context) {
    const char *command;
    json_t *pid = NULL;
    if (!request_unpack(request, "{ss s?o}", "command", &command, "pid", &pid))
        return;
    if (strcmp(command, "status") == 0) {
        serve_status(request, context);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (strcmp(command, routes[i].command) == 0) {
            follow_route(request, &routes[i], pid != NULL, context);
            return;
        }
    }
    reply_error(request, DAEMON_ERROR_MALFORMED, "there is no command '%.64s'", command);
}

static void notify(const struct service *service, const char *state) {
    struct collector_totals totals = totals_of(service);
    size_t stubs = stubgen_count(service->stubs->generator);
    if (service->collector)
        sd_notifyf(false, "%sSTATUS=%zu stubs; %zu symbols in %zu processes; %zu events lost",
                   state, stubs, totals.symbols, totals.processes, (size_t)totals.lost);
    else
        sd_notifyf(false, "%sSTATUS=%zu stubs; the ring is off", state, stubs);
}

static int on_status_due(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t now,
                         void *context) {
    notify(context, "");
    return 0;
}

/* The timer runs only after a change, so an idle daemon sleeps. */
static void on_change(void *context) {
    struct service *service = context;
    if (!timer_is_running(service->status_timer))
        timer_start(service->status_timer, STATUS_INTERVAL_USEC);
}

static void on_own_event(void *context, G_GNUC_UNUSED const struct perfmap_event *event) {
    on_change(context);
}

/* The library that we were linked with is the installed one, or in a build that build's own. */
static struct helper *start_helper(const struct options *options, GError **error) {
    Dl_info library;
    dladdr((void *)perfmap_open, &library);
    g_autofree char *folder = g_path_get_dirname(library.dli_fname);
    g_autofree char *agent = g_build_filename(folder, AGENT_NAME, NULL);
    return helper_start(&(struct helper_options){.library = library.dli_fname,
                                                 .agent = agent,
                                                 .others = options->attach,
                                                 .ring_bytes = (uint32_t)options->ring_bytes},
                        error);
}

static size_t descriptors_for_tables(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur - MIN(limit.rlim_cur / 2, MAX_CLIENTS + SPARE_DESCRIPTORS);
}

static void start_collector(struct service *service, const struct options *options) {
    g_autoptr(GError) error = NULL;
    struct collector_options settings = {
        .keep_seconds = options->keep_seconds,
        .user_memory = options->user_memory_bytes,
        .descriptors = descriptors_for_tables(),
        .changed = on_change,
        .context = service,
    };
    service->collector = collector_new(service->loop, service->helper, &settings, &error);
    if (service->collector)
        return;
    service->ring_off = g_strdup(error->message);
    log_line("the eBPF ring is off, so other processes are not heard: %s", service->ring_off);
    g_clear_pointer(&service->helper, helper_stop);
}

static bool start_loop(struct service *service, GError **error) {
    int result = sd_event_new(&service->loop);
    /* Without a handler, a signal ends the loop. */
    if (result >= 0)
        result = sd_event_add_signal(service->loop, NULL, SIGINT, NULL, NULL);
    if (result >= 0)
        result = sd_event_add_signal(service->loop, NULL, SIGTERM, NULL, NULL);
    if (result >= 0)
        result = sd_event_set_watchdog(service->loop, true);
    if (result < 0)
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "cannot start the event loop: %s",
                    g_strerror(-result));
    return result >= 0;
}

static bool start(struct service *service, const struct options *options, GError **error) {
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);

    if (!(service->listener = listener_open(options->socket, error)) ||
        !(service->helper = start_helper(options, error)) ||
        !(service->stubs = stub_host_open(&options->library, error)) || !start_loop(service, error))
        return false;
    service->status_timer = timer_new(service->loop, on_status_due, service);
    start_collector(service, options);
    perfmap_subscribe(service->stubs->perfmap, on_own_event, service);
    if (!(service->worker = stub_worker_new(service->loop, error)))
        return false;
    service->server = server_new(service->loop, service->listener->fd, dispatch, service);
    return true;
}

static void stop(struct service *service) {
    g_clear_pointer(&service->server, server_free);
    g_clear_pointer(&service->listener, listener_close);
    g_clear_pointer(&service->worker, stub_worker_free);
    g_clear_pointer(&service->stubs, stub_host_close);
    g_clear_pointer(&service->collector, collector_free);
    g_clear_pointer(&service->helper, helper_stop);
    sd_event_source_disable_unref(service->status_timer);
    sd_event_unref(service->loop);
    g_free(service->ring_off);
}

bool run_service(const struct options *options, GError **error) {
    struct service service = {0};
    bool served = start(&service, options, error);
    if (served) {
        notify(&service, "READY=1\n");
        log_line("serving %zu stubs at %s", stubgen_count(service.stubs->generator),
                 service.listener->path ? service.listener->path : "the socket that was passed");
        int result = sd_event_loop(service.loop);
        sd_notify(false, "STOPPING=1");
        served = result == 0;
        if (!served)
            g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "cannot go on: %s",
                        result == LOOP_HELPER_DIED ? "the helper died" : g_strerror(-result));
    }
    stop(&service);
    return served;
}
