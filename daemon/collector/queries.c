#include "daemon/collector/queries.h"

#include "daemon/items.h"
#include "daemon/server/addresses.h"
#include "profile/code/lookup.h"

/* A reply is made an item at a time. A producer may be freed between two, so each looks it up. */
struct reply {
    struct query query;
    struct producer_key producer;
    uint64_t next; /* an address for `list`, an index for `resolve` */
    uint64_t time;
    struct addresses addresses;
};

static void start_reply(const struct reply *reply, void (*produce)(struct request *, void *)) {
    request_continue(reply->query.request,
                     (struct continuation){produce, g_free, g_memdup2(reply, sizeof *reply)});
}

/* What an earlier program of this pid published says nothing about the one that runs now. */
static const struct producer *present_producer(struct query query) {
    const struct producer_table *table = query.collector->processes;
    const struct producer *newest = producer_table_newest(table, query.pid);
    for (const struct producer *each = newest; each; each = producer_table_older(table, each->key))
        if (each->state == PRODUCER_RUNNING)
            return each;
    return newest && !process_is_running(query.pid) ? newest : NULL;
}

static const struct producer *producer_at(struct query query, uint64_t time) {
    const struct producer_table *table = query.collector->processes;
    const struct producer *producer = producer_table_newest(table, query.pid), *older;
    while (producer && time < producer_first_time(producer) &&
           (older = producer_table_older(table, producer->key)))
        producer = older;
    return producer;
}

/* Replies and gives false unless there is a producer that the client may see. */
static bool check_access(struct query query, const struct producer *producer) {
    if (!producer)
        reply_error(query.request, DAEMON_ERROR_UNKNOWN_PROCESS,
                    "the daemon knows no code of process %d", query.pid);
    else if (!may_see(request_user(query.request), &producer->identity))
        reply_error(query.request, DAEMON_ERROR_DENIED,
                    "permission denied: only root and its own user may see the code of process %d",
                    query.pid);
    else
        return true;
    return false;
}

/* Replies and gives NULL if it has been freed. */
static const struct producer *producer_of(struct request *request, const struct reply *reply) {
    const struct producer *producer =
        producer_table_get(reply->query.collector->processes, reply->producer);
    if (!producer)
        reply_error(request, DAEMON_ERROR_FAILED,
                    "the daemon freed the table of the ended process %d during the reply",
                    reply->query.pid);
    return producer;
}

static void end_reply(const struct reply *reply, const struct producer *producer) {
    reply_done(reply->query.request,
               json_pack("{sb sb}", "running", producer->state == PRODUCER_RUNNING, "complete",
                         producer_is_complete(producer, reply->query.asked_ns)));
}

static void list_next(struct request *request, void *state) {
    struct reply *reply = state;
    const struct producer *producer = producer_of(request, reply);
    if (!producer)
        return;
    const struct code_symbol *symbol = process_code_symbol_from(producer->code, reply->next);
    if (!symbol) {
        end_reply(reply, producer);
        return;
    }
    reply->next = symbol->span.address + symbol->span.size;
    reply_item(request, symbol_item(facts_of_symbol(symbol)));
}

void serve_process_list(struct query query) {
    const struct producer *producer = present_producer(query);
    if (check_access(query, producer))
        start_reply(&(struct reply){.query = query, .producer = producer->key}, list_next);
}

/* Without usable times, a lookup would walk an address's whole history, and stall other clients. */
static bool can_answer_for(const struct producer *producer, uint64_t time) {
    if (time == TIME_LATEST)
        return true;
    for (unsigned i = 0; i < producer->code->sources->len; i++)
        if (!code_source_is_timed(process_code_source(producer->code, i)))
            return false;
    return !producer->ended_ns || time <= producer->ended_ns;
}

static void resolve_next(struct request *request, void *state) {
    struct reply *reply = state;
    const struct producer *producer = producer_of(request, reply);
    if (!producer)
        return;
    if (reply->next == reply->addresses.count) {
        end_reply(reply, producer);
        return;
    }
    uint64_t address = reply->addresses.values[reply->next++];
    const struct code_symbol *symbol =
        can_answer_for(producer, reply->time)
            ? process_code_symbol_at(producer->code, address, reply->time)
            : NULL;
    reply_item(request,
               symbol ? resolved_item(address, facts_of_symbol(symbol)) : unresolved_item(address));
}

void serve_process_resolve(struct query query) {
    struct reply reply = {.query = query};
    json_int_t time = -1;
    if (!request_addresses(query.request, &reply.addresses) ||
        !request_unpack(query.request, "{s?I}", "time", &time))
        return;
    reply.time = time < 0 ? TIME_LATEST : (uint64_t)time;
    const struct producer *producer =
        time < 0 ? present_producer(query) : producer_at(query, reply.time);
    if (!check_access(query, producer))
        return;
    reply.producer = producer->key;
    start_reply(&reply, resolve_next);
}

static json_t *process_item(const struct producer *producer, uint64_t as_of_ns) {
    const struct producer_identity *identity = &producer->identity;
    struct code_table_usage usage = process_code_usage(producer->code);
    return json_pack(
        "{si si sI so ss sI sI sI sb}", "pid", identity->pid, "inner_pid", identity->inner_pid,
        "uid", (json_int_t)identity->user, "command", json_text(identity->command), "state",
        producer->state == PRODUCER_RUNNING ? "running" : "ended", "symbols",
        (json_int_t)usage.live, "retired", (json_int_t)usage.retired, "lost",
        (json_int_t)producer->lost, "complete", producer_is_complete(producer, as_of_ns));
}

static void ps_next(struct request *request, void *state) {
    struct reply *reply = state;
    const struct producer *producer =
        producer_table_next(reply->query.collector->processes, reply->query.pid, &reply->producer);
    if (!producer) {
        reply_done(request, NULL);
        return;
    }
    if (may_see(request_user(request), &producer->identity))
        reply_item(request, process_item(producer, reply->query.asked_ns));
}

void serve_ps(struct query query) {
    start_reply(&(struct reply){.query = query}, ps_next);
}

void serve_watch(struct query query) {
    const struct producer *producer = present_producer(query);
    if (query.pid && !process_is_running(query.pid))
        reply_error(query.request, DAEMON_ERROR_UNKNOWN_PROCESS, "there is no process %d",
                    query.pid);
    else if (!producer || check_access(query, producer))
        watchers_add(&query.collector->watchers, query.request, query.pid);
}
