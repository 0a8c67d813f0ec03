#include "daemon/collector/queries.h"

#include "daemon/collector/pending.h"
#include "daemon/items.h"
#include "daemon/server/addresses.h"
#include "base/process.h"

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

/* What an earlier program of this pid published says nothing about the one that runs now. */
static const struct producer *present_producer(const struct collector *collector, pid_t pid) {
    const struct producer *newest = roster_find(collector->roster, pid);
    for (const struct producer *producer = newest; producer; producer = producer->older)
        if (producer->state == PRODUCER_RUNNING)
            return producer;
    return newest && !process_is_running(pid) ? newest : NULL;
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

/* A reply is made an item at a time. The producer may be dropped between two, so each looks it up.
 */
struct subject {
    pid_t pid;
    uint64_t known_ns;
};

struct reply {
    const struct roster *roster;
    uint64_t asked_ns;
    struct subject subject;
    uint64_t next; /* an address, or an index */
};

static struct subject subject_of(const struct producer *producer) {
    return (struct subject){producer->identity.pid, producer->known_ns};
}

static const struct producer *find_subject(const struct roster *roster, struct subject subject) {
    const struct producer *producer = roster_find(roster, subject.pid);
    while (producer && producer->known_ns != subject.known_ns)
        producer = producer->older;
    return producer;
}

/* Replies and gives NULL if it has been dropped. */
static const struct producer *producer_of(struct request *request, const struct reply *reply) {
    const struct producer *producer = find_subject(reply->roster, reply->subject);
    if (!producer)
        reply_error(request, DAEMON_ERROR_FAILED, "process %d was forgotten during the reply",
                    reply->subject.pid);
    return producer;
}

static void list_next(struct request *request, void *state) {
    struct reply *reply = state;
    const struct producer *producer = producer_of(request, reply);
    if (!producer)
        return;
    const struct code_symbol *symbol = feed_set_next(&producer->code, reply->next);
    if (!symbol) {
        reply_done(request, summary_of(producer, reply->asked_ns));
        return;
    }
    reply->next = symbol->span.address + symbol->span.size;
    reply_item(request, symbol_item(facts_of_symbol(symbol)));
}

static void answer_list(struct request *request, struct collector *collector, pid_t pid,
                        uint64_t asked_ns) {
    const struct producer *producer = present_producer(collector, pid);
    if (!check_access(request, producer, pid))
        return;
    struct reply reply = {collector->roster, asked_ns, subject_of(producer), 0};
    request_continue(request,
                     (struct continuation){list_next, g_free, g_memdup2(&reply, sizeof reply)});
}

void serve_process_list(struct request *request, struct collector *collector) {
    pid_t pid;
    if (request_pid(request, &pid))
        answer_when_current(request, collector, pid, answer_list);
}

struct resolving {
    struct reply reply;
    uint64_t time;
    struct addresses addresses;
};

static void resolve_next(struct request *request, void *state) {
    struct resolving *resolving = state;
    struct reply *reply = &resolving->reply;
    const struct producer *producer = producer_of(request, reply);
    if (!producer)
        return;
    if (reply->next == resolving->addresses.count) {
        reply_done(request, summary_of(producer, reply->asked_ns));
        return;
    }
    uint64_t address = resolving->addresses.values[reply->next++];
    uint64_t time = resolving->time;
    bool after_its_end = time != TIME_LATEST && producer->ended_ns && time > producer->ended_ns;
    const struct code_symbol *symbol =
        after_its_end ? NULL : feed_set_find(&producer->code, address, time);
    reply_item(request,
               symbol ? resolved_item(address, facts_of_symbol(symbol)) : unresolved_item(address));
}

static void answer_resolve(struct request *request, struct collector *collector, pid_t pid,
                           uint64_t asked_ns) {
    g_autofree struct resolving *resolving = g_new(struct resolving, 1);
    json_int_t given = -1;
    if (!request_addresses(request, &resolving->addresses) ||
        !request_unpack(request, "{s?I}", "time", &given))
        return;
    resolving->time = given < 0 ? TIME_LATEST : (uint64_t)given;
    const struct producer *producer =
        given < 0 ? present_producer(collector, pid) : producer_at(collector, pid, resolving->time);
    if (!check_access(request, producer, pid))
        return;
    resolving->reply = (struct reply){collector->roster, asked_ns, subject_of(producer), 0};
    request_continue(request,
                     (struct continuation){resolve_next, g_free, g_steal_pointer(&resolving)});
}

void serve_process_resolve(struct request *request, struct collector *collector) {
    pid_t pid;
    if (request_pid(request, &pid))
        answer_when_current(request, collector, pid, answer_resolve);
}

struct census {
    struct reply reply;
    size_t count;
    struct subject subjects[];
};

static void ps_next(struct request *request, void *state) {
    struct census *census = state;
    struct reply *reply = &census->reply;
    if (reply->next == census->count) {
        reply_done(request, NULL);
        return;
    }
    const struct producer *producer = find_subject(reply->roster, census->subjects[reply->next++]);
    if (!producer)
        return;
    const struct producer_identity *identity = &producer->identity;
    struct feed_set_usage usage = feed_set_usage(&producer->code);
    reply_item(request, process_item((struct process_facts){
                            .pid = identity->pid,
                            .inner_pid = identity->inner_pid,
                            .user = identity->user,
                            .command = identity->command,
                            .running = producer->state == PRODUCER_RUNNING,
                            .complete = is_complete(producer, reply->asked_ns),
                            .symbols = usage.live,
                            .retired = usage.retired,
                            .lost = producer->lost,
                        }));
}

static void answer_ps(struct request *request, struct collector *collector, pid_t pid,
                      uint64_t asked_ns) {
    g_autoptr(GPtrArray) producers = roster_list(collector->roster, pid);
    struct census *census = g_malloc(sizeof *census + producers->len * sizeof *census->subjects);
    *census = (struct census){.reply = {.roster = collector->roster, .asked_ns = asked_ns}};
    for (unsigned i = 0; i < producers->len; i++) {
        const struct producer *producer = producers->pdata[i];
        if (may_see(request_user(request), &producer->identity))
            census->subjects[census->count++] = subject_of(producer);
    }
    request_continue(request, (struct continuation){ps_next, g_free, census});
}

void serve_ps(struct request *request, struct collector *collector) {
    pid_t pid;
    if (request_pid(request, &pid))
        answer_when_current(request, collector, pid, answer_ps);
}

static void answer_watch(struct request *request, struct collector *collector, pid_t pid,
                         G_GNUC_UNUSED uint64_t asked_ns) {
    const struct producer *producer = present_producer(collector, pid);
    if (!process_is_running(pid))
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
