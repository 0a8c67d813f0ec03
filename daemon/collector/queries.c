#include "daemon/collector/queries.h"

#include <poll.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "daemon/collector/pending.h"
#include "daemon/items.h"
#include "daemon/server/addresses.h"

/* Leaves 0 where the request names none. */
static bool request_pid(struct request *request, pid_t *pid) {
    json_t *given = NULL;
    if (!request_unpack(request, "{s?o}", "pid", &given))
        return false;
    json_int_t number = json_integer_value(given);
    if (given && (number < 1 || number > G_MAXINT)) {
        reply_error(request, DAEMON_ERROR_MALFORMED, "the pid must be a positive whole number");
        return false;
    }
    *pid = (pid_t)number;
    return true;
}

static bool pid_is_running(pid_t pid) {
    struct pollfd exited = {.fd = pidfd_open(pid, 0), .events = POLLIN};
    if (exited.fd < 0)
        return false;
    bool running = poll(&exited, 1, 0) == 0;
    close(exited.fd);
    return running;
}

/* What an earlier program of this pid published says nothing about the one that runs now. */
static const struct producer *present_producer(const struct collector *collector, pid_t pid) {
    const struct producer *newest = roster_find(collector->roster, pid);
    for (const struct producer *producer = newest; producer; producer = producer->older)
        if (producer->state == PRODUCER_RUNNING)
            return producer;
    return newest && !pid_is_running(pid) ? newest : NULL;
}

static const struct producer *producer_at(const struct collector *collector, pid_t pid,
                                          uint64_t time) {
    const struct producer *producer = roster_find(collector->roster, pid);
    while (producer && producer->older && time < feed_set_first_time(&producer->code))
        producer = producer->older;
    return producer;
}

/* Replies and gives false unless there is a producer that the client may see. */
static bool check_access(struct request *request, const struct producer *producer, pid_t pid) {
    if (!producer)
        reply_error(request, DAEMON_ERROR_UNKNOWN_PROCESS, "the daemon knows no code of process %d",
                    pid);
    else if (!may_see(request_user(request), &producer->identity))
        reply_error(request, DAEMON_ERROR_DENIED,
                    "permission denied: only root and its own user may see the code of process %d",
                    pid);
    else
        return true;
    return false;
}

static bool is_complete(const struct producer *producer, uint64_t asked_ns) {
    return producer_is_current(producer, asked_ns) && producer_is_complete(producer);
}

static json_t *summary_of(const struct producer *producer, uint64_t asked_ns) {
    return json_pack("{sb sb}", "running", producer->state == PRODUCER_RUNNING, "complete",
                     is_complete(producer, asked_ns));
}

/* The producer may be dropped between two items, so it is looked up for each. */
struct listing {
    const struct roster *roster;
    pid_t pid;
    uint64_t known_ns;
    uint64_t asked_ns;
    uint64_t address;
};

static void list_next(struct request *request, void *state) {
    struct listing *listing = state;
    const struct producer *producer = roster_find(listing->roster, listing->pid);
    while (producer && producer->known_ns != listing->known_ns)
        producer = producer->older;
    if (!producer) {
        reply_error(request, DAEMON_ERROR_FAILED, "process %d was forgotten while it was listed",
                    listing->pid);
        return;
    }
    const struct code_symbol *symbol = feed_set_next(&producer->code, listing->address);
    if (!symbol) {
        reply_done(request, summary_of(producer, listing->asked_ns));
        return;
    }
    listing->address = symbol->span.address + symbol->span.size;
    reply_item(request, symbol_item(facts_of_symbol(symbol)));
}

static void answer_list(struct request *request, struct collector *collector, pid_t pid,
                        uint64_t asked_ns) {
    const struct producer *producer = present_producer(collector, pid);
    if (!check_access(request, producer, pid))
        return;
    struct listing listing = {collector->roster, pid, producer->known_ns, asked_ns, 0};
    request_continue(request,
                     (struct continuation){list_next, g_free, g_memdup2(&listing, sizeof listing)});
}

void serve_process_list(struct request *request, struct collector *collector) {
    pid_t pid;
    if (request_pid(request, &pid))
        answer_when_current(request, collector, pid, answer_list);
}

static void answer_resolve(struct request *request, struct collector *collector, pid_t pid,
                           uint64_t asked_ns) {
    struct addresses addresses;
    json_int_t given = -1;
    if (!request_addresses(request, &addresses) ||
        !request_unpack(request, "{s?I}", "time", &given))
        return;
    uint64_t time = given < 0 ? TIME_LATEST : (uint64_t)given;
    const struct producer *producer =
        given < 0 ? present_producer(collector, pid) : producer_at(collector, pid, time);
    if (!check_access(request, producer, pid))
        return;
    bool after_its_end = given >= 0 && producer->ended_ns && time > producer->ended_ns;
    for (size_t i = 0; i < addresses.count; i++) {
        uint64_t address = addresses.values[i];
        const struct code_symbol *symbol =
            after_its_end ? NULL : feed_set_find(&producer->code, address, time);
        reply_item(request, symbol ? resolved_item(address, facts_of_symbol(symbol))
                                   : unresolved_item(address));
    }
    reply_done(request, summary_of(producer, asked_ns));
}

void serve_process_resolve(struct request *request, struct collector *collector) {
    pid_t pid;
    if (request_pid(request, &pid))
        answer_when_current(request, collector, pid, answer_resolve);
}

static void answer_ps(struct request *request, struct collector *collector, pid_t pid,
                      uint64_t asked_ns) {
    g_autoptr(GPtrArray) producers = roster_list(collector->roster, pid);
    for (unsigned i = 0; i < producers->len; i++) {
        const struct producer *producer = producers->pdata[i];
        const struct producer_identity *identity = &producer->identity;
        if (!may_see(request_user(request), identity))
            continue;
        struct feed_set_usage usage = feed_set_usage(&producer->code);
        reply_item(request, process_item((struct process_facts){
                                .pid = identity->pid,
                                .inner_pid = identity->inner_pid,
                                .user = identity->user,
                                .command = identity->command,
                                .running = producer->state == PRODUCER_RUNNING,
                                .complete = is_complete(producer, asked_ns),
                                .symbols = usage.live,
                                .retired = usage.retired,
                                .lost = producer->lost,
                            }));
    }
    reply_done(request, NULL);
}

void serve_ps(struct request *request, struct collector *collector) {
    pid_t pid;
    if (request_pid(request, &pid))
        answer_when_current(request, collector, pid, answer_ps);
}

static void answer_watch(struct request *request, struct collector *collector, pid_t pid,
                         G_GNUC_UNUSED uint64_t asked_ns) {
    const struct producer *producer = present_producer(collector, pid);
    if (!pid_is_running(pid))
        reply_error(request, DAEMON_ERROR_UNKNOWN_PROCESS, "there is no process %d", pid);
    else if (!producer || check_access(request, producer, pid))
        watchers_add(&collector->watchers, request, pid);
}

void serve_watch(struct request *request, struct collector *collector) {
    pid_t pid;
    if (!request_pid(request, &pid))
        return;
    if (pid)
        answer_when_current(request, collector, pid, answer_watch);
    else
        watchers_add(&collector->watchers, request, 0);
}
