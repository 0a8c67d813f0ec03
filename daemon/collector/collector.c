#include "daemon/collector/collector.h"

#include "base/error.h"
#include "base/notice.h"
#include "daemon/loop.h"

#define EVENTS_PER_BATCH 4096
#define STEPS_NS_PER_BATCH 2000000
/* While events keep coming, the ring is polled at this interval: that spares a wake-up for each. */
#define POLL_INTERVAL_NS 5000000

static void on_process_found(const struct helper_report *report, G_GNUC_UNUSED int fd,
                             void *context) {
    struct collector *collector = context;
    struct producer *producer =
        producer_table_admit(collector->processes, &report->producer, FOUND_OTHERWISE);
    if (producer)
        producer_inspect(producer);
}

static void scan(struct collector *collector);

static void on_scan_ended(bool succeeded, void *context) {
    struct collector *collector = context;
    if (!succeeded)
        notice("the scan of /proc did not finish; some processes stay unknown until they next "
               "publish");
    collector->scanning = false;
    if (collector->wants_scan)
        scan(collector);
    timer_ensure(collector->shared.work_timer, 0);
}

static void scan(struct collector *collector) {
    collector->wants_scan = collector->scanning;
    if (collector->scanning)
        return;
    collector->scanning = true;
    jobs_add(collector->shared.jobs, &(struct helper_request){.kind = HELPER_SCAN}, -1,
             (struct job_handlers){on_process_found, on_scan_ended, collector});
}

static void on_event(const struct code_event_record *event, void *context) {
    struct collector *collector = context;
    collector->events++;
    collector->shared.drained_ns = MAX(collector->shared.drained_ns, event->kernel_ns);
    watchers_send_event(&collector->watchers, event);
    struct producer *producer =
        producer_table_admit(collector->processes, &event->producer, FOUND_BY_EVENT);
    if (producer)
        producer_apply_event(producer, event);
}

static void on_loss(const struct code_event_loss *loss, void *context) {
    struct collector *collector = context;
    struct producer *producer;
    if (loss) {
        watchers_send_loss(&collector->watchers, loss);
        producer = producer_table_admit(collector->processes, &loss->producer, FOUND_OTHERWISE);
        if (producer)
            producer_count_loss(producer, loss->count);
        return;
    }
    struct producer_key cursor = {0};
    while ((producer = producer_table_next(collector->processes, 0, &cursor)))
        producer_count_loss(producer, 0);
    scan(collector);
}

static void run_one_step(struct collector *collector) {
    struct producer *producer = g_queue_pop_head(&collector->shared.run_queue);
    producer_table_evict(collector->processes, producer->identity.user);
    producer->queued = !producer_step(producer);
    if (producer->queued)
        g_queue_push_tail(&collector->shared.run_queue, producer);
    else if (producer->state == PRODUCER_FINISHED)
        producer_table_expire_later(collector->processes, producer);
}

static int on_work(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t time,
                   void *context) {
    struct collector *collector = context;
    struct producer_context *shared = &collector->shared;
    uint64_t began = clock_now_ns();
    unsigned taken = code_ring_drain(collector->ring, EVENTS_PER_BATCH);
    if (taken < EVENTS_PER_BATCH)
        shared->drained_ns = MAX(shared->drained_ns, began);

    uint64_t end = clock_now_ns() + STEPS_NS_PER_BATCH;
    for (unsigned steps = shared->run_queue.length; steps && clock_now_ns() < end; steps--)
        run_one_step(collector);
    g_hook_list_invoke(&collector->after_work, FALSE);

    if (taken == EVENTS_PER_BATCH || shared->run_queue.length)
        timer_start(shared->work_timer, 0);
    else if (taken)
        timer_start(shared->work_timer, POLL_INTERVAL_NS);
    sd_event_source_set_enabled(collector->ring_watch, taken ? SD_EVENT_OFF : SD_EVENT_ON);
    return 0;
}

static int on_ring_ready(sd_event_source *source, G_GNUC_UNUSED int fd,
                         G_GNUC_UNUSED uint32_t events, void *context) {
    return on_work(source, 0, context);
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

struct collector *collector_new(sd_event *loop, int helper_socket, struct quotas quotas,
                                uint64_t keep_ns, GError **error) {
    g_autofree struct collector *collector = g_new0(struct collector, 1);
    struct helper_report report = {.text = "the helper process died"};
    struct descriptors maps;
    if (message_receive(helper_socket, &report, sizeof report, &maps) &&
        maps.count == CODE_RING_MAPS)
        collector->ring = code_ring_open(
            maps.fds, (struct code_ring_handlers){on_event, on_loss, collector}, error);
    else
        fail_with(error, ERROR_SYSTEM, "%s", report.text);
    if (!collector->ring) {
        descriptors_close(&maps);
        return NULL;
    }
    collector->shared = (struct producer_context){
        .loop = loop,
        .jobs = jobs_new(loop, helper_socket),
        .quotas = quotas,
        .keep_ns = keep_ns,
        .work_timer = timer_new(loop, on_work, collector),
    };
    collector->processes = producer_table_new(&collector->shared);
    g_hook_list_init(&collector->after_work, sizeof(GHook));
    collector->ring_watch = reader_new(loop, maps.fds[CODE_RING_EVENTS], on_ring_ready, collector);
    reader_new(loop, helper_socket, on_helper_report, collector);
    scan(collector);
    return g_steal_pointer(&collector);
}
