/* Puts the daemon's parts together, and routes each request to one of them. */
#include "daemon/service.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "base/notice.h"
#include "daemon/collector/queries.h"
#include "daemon/helper/helper.h"
#include "daemon/loop.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"
#include "daemon/stubs/requests.h"

#define AGENT_NAME "libstubscope-jvmti.so"
#define SPARE_DESCRIPTORS 128
#define STATUS_INTERVAL_NS NS_PER_SECOND

struct service {
    sd_event *loop;
    struct listener listener;
    struct helper helper;
    struct collector *collector; /* NULL while the ring is off */
    char *ring_off;              /* why */
    struct stub_host *stubs;
    struct server server;
    sd_event_source *status_timer;
    char status[128]; /* as last sent to systemd */
};

static const struct route {
    const char *command;
    stub_request_handler *for_stubs;
    /* Takes a request that names a process, and any that has no meaning for the stubs. */
    query_handler *for_processes;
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

static void serve_status(struct request *request, const struct service *service) {
    const struct collector *collector = service->collector;
    struct resources used = collector ? collector->shared.quotas.total : (struct resources){0};
    uint64_t events = collector ? collector->events : 0;
    uint64_t lost = collector ? code_ring_lost(collector->ring) : 0;
    reply_done(request,
               json_pack("{ss si si sI si ss? sI sI sI sI sI}", "version", STUBSCOPE_VERSION,
                         "protocol", PROTOCOL_VERSION, "pid", getpid(), "stubs",
                         (json_int_t)stubgen_count(service->stubs->generator), "clients",
                         service->server.connections.all.length, "ring_off", service->ring_off,
                         "processes", (json_int_t)used.processes, "symbols",
                         (json_int_t)used.symbols, "memory", (json_int_t)used.memory, "events",
                         (json_int_t)events, "lost", (json_int_t)lost));
}

static void follow_route(struct request *request, const struct route *route, const json_t *pid,
                         struct service *service) {
    uid_t user = request_user(request);
    json_int_t number = json_integer_value(pid);
    struct query query = {request, service->collector, (pid_t)number, clock_now_ns()};
    if (!pid && route->for_stubs && (user == 0 || user == geteuid()))
        route->for_stubs(request, service->stubs);
    else if (!pid && route->for_stubs)
        reply_error(request, DAEMON_ERROR_DENIED,
                    "permission denied: only root and the daemon's user may use its stubs");
    else if (!route->for_processes)
        reply_error(request, DAEMON_ERROR_MALFORMED, "%s takes no pid", route->command);
    else if (!service->collector)
        reply_error(request, DAEMON_ERROR_RING_OFF, "the daemon's eBPF ring is off: %s",
                    service->ring_off);
    else if (pid && (number < 1 || number > G_MAXINT))
        reply_error(request, DAEMON_ERROR_MALFORMED, "the pid must be a positive whole number");
    else if (!pid && route->for_processes == serve_watch)
        serve_watch(query);
    else
        answer_when_current(query, route->for_processes);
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
            follow_route(request, &routes[i], pid, context);
            return;
        }
    }
    reply_error(request, DAEMON_ERROR_MALFORMED, "there is no command '%.64s'", command);
}

static char *status_line(const struct service *service) {
    const struct collector *collector = service->collector;
    size_t stubs = stubgen_count(service->stubs->generator);
    if (!collector)
        return g_strdup_printf("%zu stubs; the ring is off", stubs);
    const struct resources *used = &collector->shared.quotas.total;
    return g_strdup_printf("%zu stubs; %zu symbols in %zu processes; %zu events lost", stubs,
                           used->symbols, used->processes, (size_t)code_ring_lost(collector->ring));
}

static void notify(struct service *service, const char *state) {
    g_autofree char *status = status_line(service);
    g_strlcpy(service->status, status, sizeof service->status);
    sd_notifyf(false, "%sSTATUS=%s", state, status);
}

static int on_status_due(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t now,
                         void *context) {
    notify(context, "");
    return 0;
}

/* The timer runs only after a change, so an idle daemon sleeps. */
static int after_any_event(G_GNUC_UNUSED sd_event_source *source, void *context) {
    const struct service *service = context;
    g_autofree char *status = status_line(service);
    if (strcmp(status, service->status) != 0)
        timer_ensure(service->status_timer, STATUS_INTERVAL_NS);
    return 0;
}

/* The library that we were linked with is the installed one, or in a build that build's own. */
static bool start_helper(struct helper *helper, const struct options *options, GError **error) {
    Dl_info library;
    dladdr((void *)perfmap_open, &library);
    g_autofree char *folder = g_path_get_dirname(library.dli_fname);
    g_autofree char *agent = g_build_filename(folder, AGENT_NAME, NULL);
    struct attach_options targets = {.library = library.dli_fname,
                                     .agent = agent,
                                     .others = options->attach,
                                     .ring_bytes = (uint32_t)options->ring_bytes};
    return helper_start(helper, &targets, error);
}

static void start_collector(struct service *service, const struct options *options) {
    rlim_t descriptors = raise_descriptor_limit().rlim_max;
    descriptors -= MIN(descriptors / 2, MAX_CLIENTS + SPARE_DESCRIPTORS);
    g_autoptr(GError) error = NULL;
    service->collector = collector_new(service->loop, service->helper.socket,
                                       quotas_new(options->user_memory_bytes, descriptors),
                                       options->keep_seconds * NS_PER_SECOND, &error);
    if (service->collector)
        return;
    service->ring_off = g_strdup(error->message);
    notice("the eBPF ring is off, so other processes are not tracked: %s", service->ring_off);
    helper_stop(&service->helper);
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
    if (result >= 0 && g_getenv("NOTIFY_SOCKET"))
        result = sd_event_add_post(service->loop, NULL, after_any_event, service);
    return result >= 0 ||
           fail_with(error, ERROR_SYSTEM, "cannot start the event loop: %s", g_strerror(-result));
}

static bool start(struct service *service, const struct options *options, GError **error) {
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);

    if (!listener_open(&service->listener, options->socket, error) ||
        !start_helper(&service->helper, options, error) ||
        !(service->stubs = stub_host_open(&options->library, error)) || !start_loop(service, error))
        return false;
    service->status_timer = timer_new(service->loop, on_status_due, service);
    start_collector(service, options);
    server_start(&service->server, service->loop, service->listener.fd, dispatch, service);
    service->stubs->worker = stub_worker_new(service->loop, error);
    return service->stubs->worker;
}

static bool serve(struct service *service, GError **error) {
    notify(service, "READY=1\n");
    notice("serving %zu stubs at %s", stubgen_count(service->stubs->generator),
           service->listener.path ?: "the socket that was passed");
    int result = sd_event_loop(service->loop);
    sd_notify(false, "STOPPING=1");
    return result == 0 ||
           fail_with(error, ERROR_SYSTEM, "cannot go on: %s",
                     result == LOOP_HELPER_DIED ? "the helper died" : g_strerror(-result));
}

/* It undoes only what would outlast the process. */
bool run_service(const struct options *options, GError **error) {
    static struct service service;
    bool served = start(&service, options, error) && serve(&service, error);
    listener_unlink(&service.listener);
    g_clear_pointer(&service.stubs, stub_host_close);
    helper_stop(&service.helper);
    return served;
}
