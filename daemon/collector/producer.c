#include "daemon/collector/producer.h"

#include <fcntl.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/paths.h"
#include "daemon/loop.h"

#define MAX_STREAMS 16
#define PRODUCER_OVERHEAD 1024
#define REINSPECT_AFTER_LOSS_NS NS_PER_SECOND
#define PRUNINGS_PER_KEEP 4

static struct event_stream *stream_at(const struct producer *producer, unsigned index) {
    return producer->streams->pdata[index];
}

static void schedule(struct producer *producer) {
    if (producer->queued || producer->state == PRODUCER_FINISHED)
        return;
    producer->queued = true;
    g_queue_push_tail(&producer->context->run_queue, producer);
    timer_ensure(producer->context->work_timer, 0);
}

/* The code and the map may each grow to half of what all others leave, so that there is always
 * memory for the next process. */
static void update_quota(struct producer *producer) {
    struct container_files *container = producer->container;
    struct code_table_usage tables = process_code_usage(producer->code);
    struct resources now = container ? container_files_usage(container) : (struct resources){0};
    size_t overhead = 0;
    for (unsigned i = 0; i < producer->streams->len; i++) {
        overhead += event_stream_memory(stream_at(producer, i));
        now.descriptors += event_stream_has_journal(stream_at(producer, i));
    }
    now.processes = 1;
    now.symbols = tables.live;
    now.memory += PRODUCER_OVERHEAD + overhead + tables.bytes;
    now.descriptors += producer->exit_watch != NULL;
    struct quotas *quotas = &producer->context->quotas;
    quotas_charge(quotas, producer->identity.user, &producer->charged, now);

    size_t left = quotas_left(quotas, producer->identity.user).memory;
    size_t share = (overhead + tables.bytes + left) / 2;
    process_code_set_limit(producer->code, share - MIN(share, overhead));
    if (container)
        container->map.limit = (host_map_memory(&container->map) + left) / 2;
}

/* A missed load may have reused the address of retired code. */
static bool has_missed_loads(const struct producer *producer) {
    bool missed = process_code_usage(producer->code).refused;
    for (unsigned i = 0; i < producer->streams->len; i++)
        missed |= stream_at(producer, i)->names_dropped;
    return missed;
}

static bool map_needs_rewrite(const struct producer *producer) {
    return producer->container && !producer->has_job &&
           host_map_needs_rewrite(&producer->container->map,
                                  process_code_usage(producer->code).live,
                                  has_missed_loads(producer));
}

static void on_code_change(enum code_event event, const struct code_symbol *symbol, void *context) {
    struct producer *producer = context;
    if (producer->container)
        host_map_update(&producer->container->map, event, symbol);
}

/* Events and inspections come in any order. */
static void update_owner(struct producer *producer, const struct producer_identity *seen,
                         uint64_t as_of_ns) {
    if (as_of_ns < producer->owner_ns)
        return;
    producer->owner_ns = as_of_ns;
    producer->identity.owner = seen->owner;
    producer->identity.group = seen->group;
}

static struct event_stream *find_stream(const struct producer *producer, uint64_t id) {
    for (unsigned i = producer->streams->len; i-- > 0;)
        if (stream_at(producer, i)->id == id)
            return stream_at(producer, i);
    return NULL;
}

/* The oldest whose library was closed, or else the oldest. */
static unsigned least_useful_stream(const struct producer *producer) {
    for (unsigned i = 0; i < producer->streams->len; i++) {
        const struct event_stream *stream = stream_at(producer, i);
        if (!event_stream_has_journal(stream) ||
            stream->source->reader->journal.end == JOURNAL_CLOSED)
            return i;
    }
    return 0;
}

static struct event_stream *add_stream(struct producer *producer, uint64_t id) {
    if (producer->streams->len == MAX_STREAMS) {
        g_ptr_array_remove_index(producer->streams, least_useful_stream(producer));
        producer->dropped_stream = true;
    }
    struct event_stream *stream =
        event_stream_new(producer->code, id, producer->identity.clock_offset);
    g_ptr_array_add(producer->streams, stream);
    update_quota(producer);
    return stream;
}

void producer_inspect(struct producer *producer) {
    if (producer->state != PRODUCER_RUNNING)
        return;
    producer->wants_inspection = true;
    schedule(producer);
}

void producer_apply_event(struct producer *producer, const struct code_event_record *event) {
    struct event_stream *stream = find_stream(producer, event->journal_id);
    if (!stream) {
        stream = add_stream(producer, event->journal_id);
        producer_inspect(producer);
    }
    update_owner(producer, &event->producer, event->kernel_ns);
    event_stream_apply(stream, event);
    if (producer->state == PRODUCER_FINISHED)
        update_quota(producer);
    schedule(producer);
}

void producer_count_loss(struct producer *producer, uint64_t count) {
    if (producer->state == PRODUCER_FINISHED)
        return;
    producer->lost += count;
    producer->awaited_ns = clock_now_ns();
    for (unsigned i = 0; i < producer->streams->len; i++)
        stream_at(producer, i)->ring_overflow = true;
    /* Every event of a new journal may have been among them. */
    if (producer->awaited_ns - producer->inspection_began_ns > REINSPECT_AFTER_LOSS_NS)
        producer_inspect(producer);
    schedule(producer);
}

static void end(struct producer *producer) {
    if (producer->state != PRODUCER_RUNNING)
        return;
    producer->state = PRODUCER_ENDING;
    producer->awaited_ns = producer->ended_ns = clock_now_ns();
    producer->exit_watch = sd_event_source_disable_unref(producer->exit_watch);
    if (producer->container)
        container_files_end(producer->container);
    schedule(producer);
}

void producer_supersede(struct producer *producer) {
    end(producer);
    if (producer->container)
        host_map_abandon(&producer->container->map);
}

/* Only the first inspection decides. */
static void set_in_container(struct producer *producer, bool in_container) {
    if (!producer->inspected && !in_container)
        g_clear_pointer(&producer->container, container_files_free);
    producer->inspected = true;
}

static void take_file(struct producer *producer, const char *path, int fd) {
    if (fd < 0 ||
        quotas_left(&producer->context->quotas, producer->identity.user).descriptors < 2) {
        close_if_open(fd);
        return;
    }
    int duplicate = producer->container ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (duplicate >= 0)
        container_files_hold(producer->container, path, duplicate);
    struct file_name name = pm_file_name_parse(path);
    if (name.kind == FILE_JOURNAL)
        event_stream_offer_journal(find_stream(producer, name.id) ?: add_stream(producer, name.id),
                                   fd);
    else
        close(fd);
    update_quota(producer);
}

static void on_inspection_report(const struct helper_report *report, int fd, void *context) {
    struct producer *producer = context;
    if (report->kind == HELPER_FILE) {
        take_file(producer, report->text, fd);
        return;
    }
    set_in_container(producer, report->in_container);
    if (report->kind == HELPER_GONE) {
        end(producer);
        return;
    }
    producer->seen_alive = true;
    update_owner(producer, &report->producer, producer->inspection_began_ns);
    g_strlcpy(producer->identity.command, report->producer.command,
              sizeof producer->identity.command);
}

static void on_map_made(G_GNUC_UNUSED const struct helper_report *report, int fd, void *context) {
    const struct producer *producer = context;
    host_map_set_file(&producer->container->map, fd);
}

static void on_job_ended(G_GNUC_UNUSED bool succeeded, void *context) {
    struct producer *producer = context;
    producer->has_job = false;
    producer->inspected_ns = producer->inspection_began_ns;
    set_in_container(producer, producer->identity.pid != producer->identity.inner_pid);
    schedule(producer);
}

/* The map comes before a further inspection, as its lines wait in memory. */
static void start_next_job(struct producer *producer) {
    const struct producer_identity *identity = &producer->identity;
    struct container_files *container = producer->inspected ? producer->container : NULL;
    struct helper_request request = {
        .kind = HELPER_INSPECT,
        .producer = *identity,
        .replace = producer->seen_alive || identity->pid != identity->inner_pid,
    };
    struct job_handlers handlers = {on_map_made, on_job_ended, producer};
    int fd = -1;
    if (!container || !container_files_next_job(container, &request, &fd)) {
        if (!producer->wants_inspection)
            return;
        if (container && producer->state == PRODUCER_RUNNING)
            container_files_close_removed(container);
        producer->wants_inspection = false;
        producer->inspection_began_ns = clock_now_ns();
        handlers.report = on_inspection_report;
    }
    producer->has_job = true;
    jobs_add(producer->context->jobs, &request, fd, handlers);
}

static void prune_history(struct producer *producer) {
    uint64_t now = clock_now_ns();
    uint64_t keep = producer->context->keep_ns;
    if (now < keep || now - producer->pruned_ns < keep / PRUNINGS_PER_KEEP)
        return;
    producer->pruned_ns = now;
    process_code_forget(producer->code, now - keep, FORGET_ALL);
}

/* Call it once the ring and the journals have been read to their ends. It gives up on events that
 * are still missing, and finishes a producer that has ended. */
static void settle(struct producer *producer) {
    if (producer->inspected_ns >= producer->replaced_ns)
        producer->current_ns = producer->inspected_ns;
    if (producer->wants_inspection || producer->inspected_ns != producer->inspection_began_ns)
        return;
    for (unsigned i = 0; i < producer->streams->len; i++)
        event_stream_settle(stream_at(producer, i));
    process_code_end_earlier_programs(producer->code);
    if (producer->state != PRODUCER_ENDING || producer->has_job || map_needs_rewrite(producer))
        return;
    producer->state = PRODUCER_FINISHED;
    for (unsigned i = 0; i < producer->streams->len; i++)
        code_reader_close(stream_at(producer, i)->source->reader);
    g_clear_pointer(&producer->container, container_files_free);
}

bool producer_step(struct producer *producer) {
    struct stream_needs needs = {0};
    for (unsigned i = 0; i < producer->streams->len; i++) {
        update_quota(producer);
        event_stream_read(stream_at(producer, i), &needs);
    }
    if (needs.successor)
        producer->replaced_ns = clock_now_ns();
    if (needs.successor || (needs.images && producer->container))
        producer_inspect(producer);
    prune_history(producer);
    if (producer->container)
        host_map_flush(&producer->container->map, producer->identity.pid);
    if (map_needs_rewrite(producer))
        host_map_rewrite(&producer->container->map, producer->code, has_missed_loads(producer));
    if (!producer->has_job)
        start_next_job(producer);
    bool caught_up = !needs.more_reading && producer->context->drained_ns >= producer->awaited_ns;
    if (caught_up)
        settle(producer);
    update_quota(producer);
    return caught_up && !map_needs_rewrite(producer);
}

static int on_process_exit(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED int fd,
                           G_GNUC_UNUSED uint32_t events, void *context) {
    end(context);
    return 0;
}

struct producer *producer_new(struct producer_context *context,
                              const struct producer_identity *identity) {
    static uint64_t serial;
    struct producer *producer = g_new(struct producer, 1);
    *producer = (struct producer){
        .key = {identity->pid, ++serial},
        .identity = *identity,
        .context = context,
        .code = process_code_new(identity->pid),
        .streams = g_ptr_array_new_with_free_func((GDestroyNotify)event_stream_free),
        .container = container_files_new(),
        .known_ns = clock_now_ns(),
    };
    producer->code->listener = on_code_change;
    producer->code->listener_context = producer;
    /* The pid may be another process's by now, which the first inspection would find out. */
    int pidfd = pidfd_open(identity->pid, 0);
    if (pidfd >= 0) {
        producer->exit_watch = reader_new(context->loop, pidfd, on_process_exit, producer);
        sd_event_source_set_io_fd_own(producer->exit_watch, true);
    }
    update_quota(producer);
    producer_inspect(producer);
    return producer;
}

void producer_free(struct producer *producer) {
    quotas_charge(&producer->context->quotas, producer->identity.user, &producer->charged,
                  (struct resources){0});
    g_ptr_array_unref(producer->streams);
    process_code_free(producer->code);
    g_free(producer);
}

bool producer_is_current(const struct producer *producer, uint64_t as_of_ns) {
    return producer->state == PRODUCER_RUNNING ? producer->current_ns >= as_of_ns
                                               : producer->state == PRODUCER_FINISHED;
}

bool producer_is_complete(const struct producer *producer, uint64_t as_of_ns) {
    for (unsigned i = 0; i < producer->streams->len; i++)
        if (stream_at(producer, i)->has_gaps || stream_at(producer, i)->behind)
            return false;
    return producer_is_current(producer, as_of_ns) && producer->streams->len &&
           !producer->dropped_stream && !process_code_usage(producer->code).refused;
}

uint64_t producer_first_time(const struct producer *producer) {
    uint64_t first = TIME_NEVER;
    for (unsigned i = 0; i < producer->streams->len; i++)
        first = MIN(first, stream_at(producer, i)->first_time);
    return first;
}

bool may_see(uid_t viewer, const struct producer_identity *producer) {
    return viewer == 0 || viewer == producer->owner;
}
