#include "daemon/collector/collector.h"

#include <errno.h>

#include "base/clock.h"
#include "daemon/log.h"
#include "daemon/loop.h"

#define EVENTS_PER_ROUND 4096
#define TURNS_NS_PER_ROUND 2000000
/* While events keep coming they are left to gather this long, which spares a wake-up for each. */
#define GATHER_USEC 5000

void collector_wake(struct collector *collector) {
    if (!timer_is_running(collector->round_timer))
        timer_start(collector->round_timer, 0);
}

static void queue_turn(struct producer *producer, void *context) {
    struct collector *collector = context;
    producer->queued = true;
    g_queue_push_tail(&collector->awaiting_turn, producer);
    collector_wake(collector);
}

static void on_process_found(const struct helper_report *report, G_GNUC_UNUSED int fd,
                             void *context) {
    struct collector *collector = context;
    struct producer *producer =
        roster_admit(collector->roster, &report->producer, SIGHTED_ELSEWHERE);
    if (producer)
        producer_inspect(producer);
}

static void scan(struct collector *collector);

static void on_scan_ended(bool succeeded, void *context) {
    struct collector *collector = context;
    if (!succeeded)
        log_line("the search of /proc did not finish; some processes stay unknown until they next "
                 "publish");
    collector->scanning = false;
    if (collector->wants_scan)
        scan(collector);
    collector_wake(collector);
}

static void scan(struct collector *collector) {
    collector->wants_scan = collector->scanning;
    if (collector->scanning)
        return;
    collector->scanning = true;
    jobs_add(collector->setting.jobs, &(struct helper_request){.kind = HELPER_SCAN}, -1,
             (struct job_handlers){on_process_found, on_scan_ended, collector});
}

static void on_event(const struct code_event_record *event, void *context) {
    struct collector *collector = context;
    collector->events++;
    collector->setting.heard_through_ns = MAX(collector->setting.heard_through_ns, event->heard_ns);
    watchers_tell(&collector->watchers, event);
    struct producer *producer = roster_admit(collector->roster, &event->producer, SIGHTED_IN_RING);
    if (producer)
        producer_hear(producer, event);
}

static void on_loss(const struct code_event_loss *loss, void *context) {
    struct collector *collector = context;
    if (loss) {
        watchers_tell_loss(&collector->watchers, loss);
        struct producer *producer =
            roster_admit(collector->roster, &loss->producer, SIGHTED_ELSEWHERE);
        if (producer)
            producer_count_loss(producer, loss->count);
        return;
    }
    g_autoptr(GPtrArray) all = roster_list(collector->roster, 0);
    for (unsigned i = 0; i < all->len; i++)
        producer_count_loss(all->pdata[i], 0);
    scan(collector);
}

static void give_turn(struct collector *collector) {
    struct producer *producer = g_queue_pop_head(&collector->awaiting_turn);
    roster_make_room(collector->roster, producer->identity.user);
    if (!producer_take_turn(producer)) {
        g_queue_push_tail(&collector->awaiting_turn, producer);
        return;
    }
    producer->queued = false;
    if (producer->state == PRODUCER_FINISHED)
        roster_retire(collector->roster, producer);
}

static int on_round(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t time,
                    void *context) {
    struct collector *collector = context;
    uint64_t began = clock_now_ns();
    unsigned taken = code_ring_drain(collector->ring, EVENTS_PER_ROUND);
    if (taken < EVENTS_PER_ROUND)
        collector->setting.heard_through_ns = MAX(collector->setting.heard_through_ns, began);

    uint64_t end = clock_now_ns() + TURNS_NS_PER_ROUND;
    for (unsigned turns = collector->awaiting_turn.length; turns && clock_now_ns() < end; turns--)
        give_turn(collector);
    g_hook_list_invoke(&collector->after_round, FALSE);
    collector->options.changed(collector->options.context);

    if (taken == EVENTS_PER_ROUND || collector->awaiting_turn.length)
        timer_start(collector->round_timer, 0);
    else if (taken)
        timer_start(collector->round_timer, GATHER_USEC);
    sd_event_source_set_enabled(collector->ring_watch, taken ? SD_EVENT_OFF : SD_EVENT_ON);
    return 0;
}

static int on_ring_ready(sd_event_source *source, G_GNUC_UNUSED int fd,
                         G_GNUC_UNUSED uint32_t events, void *context) {
    return on_round(source, 0, context);
}

static int on_helper_report(sd_event_source *source, int socket, G_GNUC_UNUSED uint32_t events,
                            void *context) {
    struct helper_report report;
    struct descriptors passed;
    if (!message_receive(socket, &report, sizeof report, &passed))
        return sd_event_exit(sd_event_source_get_event(source), LOOP_HELPER_DIED);
    scan(context);
    return 0;
}

static bool open_ring(struct collector *collector, int helper_socket, GError **error) {
    struct helper_report report = {.text = "its helper died"};
    if (message_receive(helper_socket, &report, sizeof report, &collector->maps) &&
        collector->maps.count == CODE_RING_MAPS) {
        collector->ring = code_ring_open(collector->maps.fds,
                                         (struct code_ring_handlers){on_event, on_loss, collector});
        if (collector->ring)
            return true;
        g_snprintf(report.text, sizeof report.text, "cannot map it: %s", g_strerror(errno));
    }
    g_set_error_literal(error, DAEMON_ERROR, DAEMON_ERROR_RING_OFF, report.text);
    descriptors_close(&collector->maps);
    return false;
}

struct collector *collector_new(sd_event *loop, const struct helper *helper,
                                const struct collector_options *options, GError **error) {
    struct collector *collector = g_new0(struct collector, 1);
    if (!open_ring(collector, helper->socket, error)) {
        g_free(collector);
        return NULL;
    }
    collector->options = *options;
    collector->setting = (struct producer_setting){
        .loop = loop,
        .jobs = jobs_new(loop, helper->socket),
        .keep_ns = options->keep_seconds * 1000000000,
        .queue_turn = queue_turn,
        .context = collector,
    };
    accounts_init(&collector->setting.accounts, options->user_memory, options->descriptors);
    collector->roster = roster_new(&collector->setting);
    g_hook_list_init(&collector->after_round, sizeof(GHook));
    collector->ring_watch =
        reader_new(loop, collector->maps.fds[CODE_RING_EVENTS], on_ring_ready, collector);
    collector->helper_watch = reader_new(loop, helper->socket, on_helper_report, collector);
    collector->round_timer = timer_new(loop, on_round, collector);
    scan(collector);
    return collector;
}

void collector_free(struct collector *collector) {
    jobs_free(collector->setting.jobs);
    roster_free(collector->roster);
    accounts_clear(&collector->setting.accounts);
    g_queue_clear(&collector->awaiting_turn);
    g_hook_list_clear(&collector->after_round);
    sd_event_source_disable_unref(collector->ring_watch);
    sd_event_source_disable_unref(collector->helper_watch);
    sd_event_source_disable_unref(collector->round_timer);
    code_ring_close(collector->ring);
    descriptors_close(&collector->maps);
    g_free(collector);
}

struct collector_totals collector_totals(const struct collector *collector) {
    const struct holdings *held = &collector->setting.accounts.total;
    return (struct collector_totals){
        .processes = held->processes,
        .symbols = held->symbols,
        .memory = held->memory,
        .events = collector->events,
        .lost = code_ring_lost(collector->ring),
    };
}
