#include "daemon/collector/producer.h"

#include <fcntl.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/loop.h"

#define PRODUCER_OVERHEAD 1024
#define REINSPECT_AFTER_LOSS_NS 1000000000
#define TIDYINGS_PER_KEEP 4

static void queue_turn(struct producer *producer) {
    if (!producer->queued && producer->state != PRODUCER_FINISHED)
        producer->setting->queue_turn(producer, producer->setting->context);
}

/* Each may grow to half of what the others leave, so there is always room for the next. */
static size_t memory_share(const struct producer *producer, size_t held) {
    return (held + accounts_room(&producer->setting->accounts, producer->identity.user).memory) / 2;
}

static size_t map_share(const struct producer *producer) {
    return memory_share(producer, host_map_memory(producer->host_copy->map));
}

static void balance_account(struct producer *producer) {
    struct feed_set_usage code = feed_set_usage(&producer->code);
    struct holdings now =
        producer->host_copy ? host_copy_holdings(producer->host_copy) : (struct holdings){0};
    now.processes = 1;
    now.symbols = code.live;
    now.memory += PRODUCER_OVERHEAD + code.memory;
    now.descriptors += code.descriptors + (producer->exit_watch != NULL);
    accounts_charge(&producer->setting->accounts, producer->identity.user, &producer->held, now);
    feed_set_limit(&producer->code, memory_share(producer, code.memory));
    if (producer->host_copy && producer->host_copy->map)
        host_map_set_limit(producer->host_copy->map, map_share(producer));
}

static bool needs_new_map(const struct producer *producer) {
    return !producer->has_job && producer->host_copy &&
           host_copy_needs_new_map(producer->host_copy, &producer->code);
}

static void keep_host_map(struct producer *producer) {
    if (!producer->host_copy)
        return;
    host_copy_flush_map(producer->host_copy);
    if (needs_new_map(producer))
        host_copy_renew_map(producer->host_copy, &producer->code, map_share(producer));
}

static void on_table_change(enum code_event event, const struct code_symbol *symbol,
                            void *context) {
    struct producer *producer = context;
    if (producer->host_copy)
        host_copy_follow(producer->host_copy, event, symbol);
}

/* Events and inspections come in any order. */
static void learn_owner(struct producer *producer, const struct producer_identity *seen,
                        uint64_t as_of_ns) {
    if (as_of_ns < producer->owner_ns)
        return;
    producer->owner_ns = as_of_ns;
    producer->identity.owner = seen->owner;
    producer->identity.group = seen->group;
}

static struct feed *add_feed(struct producer *producer, uint64_t id) {
    struct feed *feed = feed_new(id, on_table_change, producer);
    feed->clock_offset = producer->identity.clock_offset;
    feed_set_add(&producer->code, feed);
    balance_account(producer);
    return feed;
}

void producer_inspect(struct producer *producer) {
    if (producer->state != PRODUCER_RUNNING)
        return;
    producer->wants_inspection = true;
    queue_turn(producer);
}

void producer_hear(struct producer *producer, const struct code_event_record *event) {
    struct feed *feed = feed_set_get(&producer->code, event->journal_id);
    if (!feed) {
        feed = add_feed(producer, event->journal_id);
        producer_inspect(producer);
    }
    learn_owner(producer, &event->producer, event->heard_ns);
    feed_hear(feed, event);
    if (producer->state == PRODUCER_FINISHED)
        balance_account(producer);
    queue_turn(producer);
}

void producer_count_loss(struct producer *producer, uint64_t count) {
    if (producer->state == PRODUCER_FINISHED)
        return;
    producer->lost += count;
    producer->awaited_ns = clock_now_ns();
    for (unsigned i = 0; i < producer->code.count; i++)
        producer->code.feeds[i]->doubted = true;
    /* Every event of a new journal may have been among them. */
    if (producer->awaited_ns - producer->inspection_began_ns > REINSPECT_AFTER_LOSS_NS)
        producer_inspect(producer);
    queue_turn(producer);
}

void producer_end(struct producer *producer) {
    if (producer->state != PRODUCER_RUNNING)
        return;
    producer->state = PRODUCER_ENDING;
    producer->awaited_ns = producer->ended_ns = clock_now_ns();
    producer->exit_watch = sd_event_source_disable_unref(producer->exit_watch);
    if (producer->host_copy)
        host_copy_outdate(producer->host_copy);
    queue_turn(producer);
}

void producer_give_way(struct producer *producer) {
    producer_end(producer);
    if (producer->host_copy)
        host_copy_drop_map(producer->host_copy);
}

static void learn_place(struct producer *producer, bool foreign) {
    if (producer->place != PLACE_UNKNOWN)
        return;
    producer->place = foreign ? PLACE_CONTAINER : PLACE_HOST;
    if (!foreign)
        g_clear_pointer(&producer->host_copy, host_copy_free);
}

static void take_file(struct producer *producer, const struct helper_report *report, int fd) {
    if (accounts_room(&producer->setting->accounts, producer->identity.user).descriptors < 2) {
        close(fd);
        return;
    }
    int duplicate = producer->host_copy ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (duplicate >= 0)
        host_copy_hold(producer->host_copy, report->text, duplicate);
    if (report->journal_id) {
        struct feed *feed = feed_set_get(&producer->code, report->journal_id);
        feed_offer_journal(feed ? feed : add_feed(producer, report->journal_id), fd);
    } else {
        close(fd);
    }
    balance_account(producer);
}

static void on_inspection_report(const struct helper_report *report, int fd, void *context) {
    struct producer *producer = context;
    if (report->kind == HELPER_FILE) {
        if (fd >= 0)
            take_file(producer, report, fd);
        return;
    }
    learn_place(producer, report->foreign);
    if (report->kind == HELPER_GONE) {
        producer_end(producer);
        return;
    }
    producer->seen_alive = true;
    learn_owner(producer, &report->producer, producer->inspection_began_ns);
    g_strlcpy(producer->identity.command, report->producer.command,
              sizeof producer->identity.command);
}

static void on_map_made(G_GNUC_UNUSED const struct helper_report *report, int fd, void *context) {
    const struct producer *producer = context;
    host_copy_take_map_file(producer->host_copy, fd);
}

static void on_job_ended(G_GNUC_UNUSED bool succeeded, void *context) {
    struct producer *producer = context;
    producer->has_job = false;
    producer->inspected_ns = producer->inspection_began_ns;
    learn_place(producer, producer->identity.pid != producer->identity.inner_pid);
    queue_turn(producer);
}

/* The map comes before a further inspection, as its lines wait in memory. */
static void start_next_job(struct producer *producer) {
    const struct producer_identity *identity = &producer->identity;
    struct helper_request request = {
        .kind = HELPER_INSPECT,
        .producer = *identity,
        .replace = producer->seen_alive || identity->pid != identity->inner_pid,
    };
    struct job_handlers handlers = {on_map_made, on_job_ended, producer};
    int fd = -1;
    if (producer->place != PLACE_CONTAINER ||
        !host_copy_next_job(producer->host_copy, &request, &fd)) {
        if (!producer->wants_inspection)
            return;
        if (producer->host_copy && producer->state == PRODUCER_RUNNING)
            host_copy_release_removed(producer->host_copy);
        producer->wants_inspection = false;
        producer->inspection_began_ns = clock_now_ns();
        handlers.report = on_inspection_report;
    }
    producer->has_job = true;
    jobs_add(producer->setting->jobs, &request, fd, handlers);
}

static void forget_old_history(struct producer *producer) {
    uint64_t now = clock_now_ns();
    uint64_t keep = producer->setting->keep_ns;
    if (now < keep || now - producer->tidied_ns < keep / TIDYINGS_PER_KEEP)
        return;
    producer->tidied_ns = now;
    for (unsigned i = 0; i < producer->code.count; i++)
        code_table_forget(producer->code.feeds[i]->table, now - keep, FORGET_ALL);
}

static void conclude(struct producer *producer) {
    if (producer->inspected_ns >= producer->replaced_ns)
        producer->checked_ns = producer->inspected_ns;
    if (producer->wants_inspection || producer->inspected_ns != producer->inspection_began_ns)
        return;
    feed_set_settle(&producer->code);
    if (producer->state != PRODUCER_ENDING || producer->has_job || needs_new_map(producer))
        return;
    producer->state = PRODUCER_FINISHED;
    for (unsigned i = 0; i < producer->code.count; i++)
        feed_close_journal(producer->code.feeds[i]);
    g_clear_pointer(&producer->host_copy, host_copy_free);
}

bool producer_take_turn(struct producer *producer) {
    struct feed_needs needs = {0};
    for (unsigned i = 0; i < producer->code.count; i++) {
        balance_account(producer);
        feed_read(producer->code.feeds[i], &needs);
    }
    if (needs.successor)
        producer->replaced_ns = clock_now_ns();
    if (needs.successor || (needs.images && producer->place == PLACE_CONTAINER))
        producer_inspect(producer);
    forget_old_history(producer);
    keep_host_map(producer);
    if (!producer->has_job)
        start_next_job(producer);
    bool caught_up =
        !needs.another_turn && producer->setting->heard_through_ns >= producer->awaited_ns;
    if (caught_up)
        conclude(producer);
    balance_account(producer);
    return caught_up && !needs_new_map(producer);
}

static int on_process_exit(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED int fd,
                           G_GNUC_UNUSED uint32_t events, void *context) {
    producer_end(context);
    return 0;
}

/* The pid may be another's by now, which the first inspection would find out. */
struct producer *producer_new(struct producer_setting *setting,
                              const struct producer_identity *identity) {
    struct producer *producer = g_new(struct producer, 1);
    *producer = (struct producer){
        .identity = *identity,
        .setting = setting,
        .known_ns = clock_now_ns(),
        .host_copy = host_copy_new(),
    };
    int pidfd = pidfd_open(identity->pid, 0);
    if (pidfd >= 0) {
        producer->exit_watch = reader_new(setting->loop, pidfd, on_process_exit, producer);
        sd_event_source_set_io_fd_own(producer->exit_watch, true);
    }
    balance_account(producer);
    producer_inspect(producer);
    return producer;
}

void producer_free(struct producer *producer) {
    accounts_charge(&producer->setting->accounts, producer->identity.user, &producer->held,
                    (struct holdings){0});
    sd_event_source_disable_unref(producer->exit_watch);
    g_clear_pointer(&producer->host_copy, host_copy_free);
    feed_set_clear(&producer->code);
    g_free(producer);
}

bool producer_is_current(const struct producer *producer, uint64_t as_of_ns) {
    return producer->state == PRODUCER_RUNNING ? producer->checked_ns >= as_of_ns
                                               : producer->state == PRODUCER_FINISHED;
}

bool producer_is_complete(const struct producer *producer) {
    return producer->code.count && feed_set_usage(&producer->code).complete;
}

bool may_see(uid_t viewer, const struct producer_identity *producer) {
    return viewer == 0 || viewer == producer->owner;
}
