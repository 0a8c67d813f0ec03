#include "daemon/collector/feed.h"

#include <limits.h>
#include <unistd.h>

#include "profile/formats/journal_reader.h"

#define READ_BUDGET ((uint64_t)128 * 1024)
#define FEED_OVERHEAD 4096
#define IMAGE_COST (sizeof(struct journal_image) + NAME_MAX + 64)

static void start_table(struct feed *feed) {
    code_table_free(feed->table);
    feed->table = code_table_new(0);
    code_table_listen(feed->table, feed->listener, feed->context);
    feed->applied = 0;
    feed->whole = true;
}

struct feed *feed_new(uint64_t id, code_listener *listener, void *context) {
    struct feed *feed = g_new(struct feed, 1);
    *feed =
        (struct feed){.id = id, .first_time = TIME_NEVER, .listener = listener, .context = context};
    start_table(feed);
    return feed;
}

void feed_free(struct feed *feed) {
    code_reader_free(feed->journal);
    code_table_free(feed->table);
    g_free(feed);
}

static void apply(struct feed *feed, const struct code_event_record *event) {
    uint64_t time = clock_from_local(event->time_ns, event->producer.clock_offset);
    if (event->type == CODE_EVENT_LOAD)
        code_table_load(feed->table, &(struct code_load){.address = event->address,
                                                         .size = event->size,
                                                         .time = time,
                                                         .index = event->index,
                                                         .symbol = code_event_name(event),
                                                         .symbol_length = event->name_length,
                                                         .group_length = event->group_length});
    /* A load whose name could not be read has still ended what it overlaps. */
    if (event->type == CODE_EVENT_UNLOAD || !event->name_length)
        code_table_retire(feed->table, event->address, time);
    feed->applied = event->sequence;
    feed->first_time = MIN(feed->first_time, time);
    feed->time = MAX(feed->time, MIN(time, event->heard_ns));
}

void feed_hear(struct feed *feed, const struct code_event_record *event) {
    feed->clock_offset = event->producer.clock_offset;
    feed->heard = MAX(feed->heard, event->sequence);
    if (feed->behind || event->sequence <= (feed->journal ? feed->applied : feed->read_through))
        return;
    bool in_step = event->sequence == feed->applied + 1 &&
                   (event->name_length || event->type == CODE_EVENT_UNLOAD);
    if (feed->journal && !in_step) {
        feed->behind = true;
        return;
    }
    feed->whole &= in_step;
    apply(feed, event);
    if (feed->journal)
        journal_skip_through(feed->journal, feed->applied, feed->time);
}

static bool take_journal(struct feed *feed, int fd) {
    struct perfmap_journal_header header;
    if (feed->journal_ended || (feed->journal && feed->journal->journal.end != JOURNAL_REPLACED) ||
        !journal_read_header(fd, &header, NULL) || header.id != feed->id)
        return false;
    if (feed->journal) {
        feed->successor_asked = !code_reader_open(feed->journal, fd);
    } else if (header.flags & PERFMAP_JOURNAL_STOPPED) {
        feed->whole &= feed->applied > 0;
        return false;
    } else {
        if (!feed->whole || feed->applied < header.snapshot_sequence)
            start_table(feed);
        feed->journal = code_reader_new(CODE_FORMAT_JOURNAL, fd, feed->table);
        feed->journal->clock_offset = feed->clock_offset;
        journal_skip_through(feed->journal, feed->applied, feed->time);
    }
    int64_t offset = header.has_offsets ? header.monotonic_offset_ns : feed->clock_offset;
    feed->first_time = MIN(feed->first_time, clock_from_local(header.opened_ns, offset));
    feed->exec_id = header.exec_id;
    feed->behind = true;
    return true;
}

void feed_offer_journal(struct feed *feed, int fd) {
    if (!take_journal(feed, fd))
        close(fd);
}

/* Any live symbol may have been replaced unheard, and a wrong name is worse than none. */
static void lose_track(struct feed *feed) {
    code_table_retire_all(feed->table, feed->time + 1);
    feed->lost_track = true;
    feed->whole = false;
    feed->behind = false;
}

void feed_close_journal(struct feed *feed) {
    g_clear_pointer(&feed->journal, code_reader_free);
    feed->journal_ended = true;
    feed->image_count = 0;
}

void feed_read(struct feed *feed, struct feed_needs *needs) {
    if (!feed->journal)
        return;
    enum read_result result = code_reader_read(feed->journal, READ_BUDGET, NULL);
    const struct read_progress *progress = &feed->journal->progress;
    feed->applied = feed->read_through = progress->sequence;
    feed->time = MAX(feed->time, progress->time);
    feed->whole &= !progress->skipped;
    if (result == READ_FAILED) {
        if (feed->behind)
            lose_track(feed);
        feed_close_journal(feed);
        return;
    }
    g_autoptr(GList) images = journal_images(feed->journal);
    unsigned image_count = g_list_length(images);
    needs->images |= image_count != feed->image_count;
    feed->image_count = image_count;
    if (result == READ_MORE) {
        needs->another_turn = true;
        return;
    }
    feed->behind = feed->heard > feed->applied;
    if (feed->journal->journal.end == JOURNAL_REPLACED && !feed->successor_asked)
        needs->successor = feed->successor_asked = true;
}

static bool journal_has_every_event(const struct feed *feed) {
    return feed->journal && feed->journal->journal.end != JOURNAL_REPLACED &&
           !journal_has_stopped(feed->journal);
}

void feed_settle(struct feed *feed) {
    bool silenced = !feed->heard && feed->journal && journal_has_stopped(feed->journal);
    if (feed->behind || silenced || (feed->doubted && !journal_has_every_event(feed))) {
        lose_track(feed);
        if (feed->journal)
            feed_close_journal(feed);
    }
    feed->doubted = false;
}

size_t feed_memory(const struct feed *feed) {
    return FEED_OVERHEAD + feed->image_count * IMAGE_COST + code_table_usage(feed->table).bytes;
}

bool feed_is_complete(const struct feed *feed) {
    return feed->whole && !feed->behind && !code_table_usage(feed->table).refused;
}
