#include "daemon/collector/pending.h"

#include "base/clock.h"
#include "daemon/loop.h"

#define PATIENCE_USEC 10000000

struct pending {
    struct request *request;
    struct collector *collector;
    pid_t pid;
    answer_fn *answer;
    uint64_t asked_ns;
    uint64_t inspecting_since_ns; /* 0 until the ring and the scan have named the processes */
    GHook *hook;
    sd_event_source *deadline;
};

static void release(void *state) {
    struct pending *pending = state;
    g_hook_destroy_link(&pending->collector->after_round, pending->hook);
    sd_event_source_disable_unref(pending->deadline);
    g_free(pending);
}

static int answer_now(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t now,
                      void *context) {
    const struct pending *pending = context;
    pending->answer(pending->request, pending->collector, pending->pid, pending->asked_ns);
    return 0;
}

static void look_again(gpointer context) {
    struct pending *pending = context;
    struct collector *collector = pending->collector;
    bool first = !pending->inspecting_since_ns;
    if (first && (collector->scanning || collector->setting.heard_through_ns < pending->asked_ns))
        return;
    if (first)
        pending->inspecting_since_ns = clock_now_ns();

    bool current = true;
    uid_t user = request_user(pending->request);
    g_autoptr(GPtrArray) producers = roster_list(collector->roster, pending->pid);
    for (unsigned i = 0; i < producers->len; i++) {
        struct producer *producer = producers->pdata[i];
        /* A process of the client's own may have become dumpable. */
        if ((!may_see(user, &producer->identity) && producer->identity.user != user) ||
            producer->known_ns > pending->inspecting_since_ns ||
            producer_is_current(producer, pending->asked_ns))
            continue;
        current = false;
        /* No event tells of an exec into a program that publishes nothing. */
        if (first)
            producer_inspect(producer);
    }
    if (current)
        answer_now(NULL, 0, pending);
}

void answer_when_current(struct request *request, struct collector *collector, pid_t pid,
                         answer_fn *answer) {
    struct pending *pending = g_new(struct pending, 1);
    *pending = (struct pending){
        .request = request,
        .collector = collector,
        .pid = pid,
        .answer = answer,
        .asked_ns = clock_now_ns(),
        .hook = g_hook_alloc(&collector->after_round),
        .deadline = timer_new(collector->setting.loop, answer_now, pending),
    };
    pending->hook->func = (gpointer)look_again;
    pending->hook->data = pending;
    g_hook_append(&collector->after_round, pending->hook);
    timer_start(pending->deadline, PATIENCE_USEC);
    request_continue(request, (struct continuation){.release = release, .state = pending});
    collector_wake(collector);
}
