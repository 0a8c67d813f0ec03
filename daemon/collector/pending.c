#include "daemon/collector/pending.h"

#include "daemon/loop.h"

#define TIMEOUT_NS (10 * NS_PER_SECOND)

struct pending {
    struct query query;
    query_handler *answer;
    uint64_t inspecting_since_ns; /* 0 until the ring and the scan have named the processes */
    GHook *hook;
    sd_event_source *timeout;
};

static void release(void *state) {
    struct pending *pending = state;
    g_hook_destroy_link(&pending->query.collector->after_work, pending->hook);
    sd_event_source_disable_unref(pending->timeout);
    g_free(pending);
}

static int on_timeout(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t now,
                      void *context) {
    const struct pending *pending = context;
    pending->answer(pending->query);
    return 0;
}

static void answer_if_current(gpointer context) {
    struct pending *pending = context;
    const struct query *query = &pending->query;
    const struct collector *collector = query->collector;
    bool first = !pending->inspecting_since_ns;
    if (first && (collector->scanning || collector->shared.drained_ns < query->asked_ns))
        return;
    if (first)
        pending->inspecting_since_ns = clock_now_ns();

    bool current = true;
    uid_t user = request_user(query->request);
    struct producer_key cursor = {0};
    for (struct producer *producer;
         (producer = producer_table_next(collector->processes, query->pid, &cursor));) {
        /* The client's own processes are inspected even if hidden: one may be dumpable by now. */
        if ((!may_see(user, &producer->identity) && producer->identity.user != user) ||
            producer->known_ns > pending->inspecting_since_ns ||
            producer_is_current(producer, query->asked_ns))
            continue;
        if (!first)
            return;
        /* No event tells of an exec into a program that publishes nothing. */
        producer_inspect(producer);
        current = false;
    }
    if (current)
        pending->answer(*query);
}

void answer_when_current(struct query query, query_handler *answer) {
    struct collector *collector = query.collector;
    struct pending *pending = g_new(struct pending, 1);
    *pending = (struct pending){
        .query = query,
        .answer = answer,
        .hook = g_hook_alloc(&collector->after_work),
        .timeout = timer_new(collector->shared.loop, on_timeout, pending),
    };
    pending->hook->func = (gpointer)answer_if_current;
    pending->hook->data = pending;
    g_hook_append(&collector->after_work, pending->hook);
    timer_start(pending->timeout, TIMEOUT_NS);
    request_continue(query.request, (struct continuation){.release = release, .state = pending});
    timer_ensure(collector->shared.work_timer, 0);
}
