#include "daemon/collector/event_stream.h"

#include <limits.h>
#include <unistd.h>

#include "profile/formats/journal_reader.h"

#define READ_BUDGET ((uint64_t)128 * 1024)
#define STREAM_OVERHEAD 4096
#define IMAGE_COST (sizeof(struct journal_image) + NAME_MAX + 64)

/* The source has no path and never needs reading, so no lookup opens or reads a file. */
struct event_stream *event_stream_new(struct process_code *code, uint64_t id,
                                      int64_t clock_offset) {
    struct event_stream *stream = g_new(struct event_stream, 1);
    *stream = (struct event_stream){
        .id = id,
        .source = process_code_add(code, CODE_FORMAT_JOURNAL, NULL),
        .first_time = TIME_NEVER,
    };
    stream->source->reader->clock_offset = clock_offset;
    return stream;
}

void event_stream_free(struct event_stream *stream) {
    process_code_remove(stream->source->code, stream->source);
    g_free(stream);
}

static void update_table(struct event_stream *stream, const struct code_event_record *event) {
    struct code_table *table = stream->source->table;
    uint64_t time = clock_from_local(event->time_ns, event->producer.clock_offset);
    if (event->type == CODE_EVENT_LOAD)
        code_table_load(table, &(struct code_load){.address = event->address,
                                                   .size = event->size,
                                                   .time = time,
                                                   .index = event->index,
                                                   .symbol = code_event_name(event),
                                                   .symbol_length = event->name_length,
                                                   .group_length = event->group_length});
    /* A load whose name could not be read has still ended what it overlaps. */
    if (event->type == CODE_EVENT_UNLOAD || !event->name_length)
        code_table_retire(table, event->address, time);
    stream->first_time = MIN(stream->first_time, time);
    journal_skip_through(stream->source->reader, event->sequence, MIN(time, event->kernel_ns));
}

void event_stream_apply(struct event_stream *stream, const struct code_event_record *event) {
    struct code_reader *reader = stream->source->reader;
    uint64_t applied = reader->progress.sequence;
    bool has_journal = event_stream_has_journal(stream);
    if (!reader->files)
        reader->clock_offset = event->producer.clock_offset;
    stream->ring_sequence = MAX(stream->ring_sequence, event->sequence);
    if (stream->behind || event->sequence <= (has_journal ? applied : stream->journal_sequence))
        return;
    bool is_next =
        event->sequence == applied + 1 && (event->name_length || event->type == CODE_EVENT_UNLOAD);
    if (has_journal && !is_next) {
        stream->behind = true;
        return;
    }
    stream->has_gaps |= !is_next;
    update_table(stream, event);
}

static void start_over(struct event_stream *stream) {
    int64_t clock_offset = stream->source->reader->clock_offset;
    code_source_reset(stream->source);
    stream->source->reader->clock_offset = clock_offset;
    stream->has_gaps = false;
}

static bool take_journal(struct event_stream *stream, int fd) {
    struct code_reader *reader = stream->source->reader;
    bool is_replaced = event_stream_has_journal(stream) && reader->journal.end == JOURNAL_REPLACED;
    struct perfmap_journal_header header;
    if ((reader->files && !is_replaced) || !journal_read_header(fd, &header, NULL) ||
        header.id != stream->id)
        return false;
    if (!is_replaced && header.flags & PERFMAP_JOURNAL_STOPPED) {
        stream->has_gaps |= !reader->progress.sequence;
        return false;
    }
    if (!is_replaced && (stream->has_gaps || reader->progress.sequence < header.snapshot_sequence))
        start_over(stream);
    stream->successor_requested = !code_reader_open(stream->source->reader, fd);
    stream->behind = true;
    return true;
}

void event_stream_offer_journal(struct event_stream *stream, int fd) {
    if (!take_journal(stream, fd))
        close(fd);
}

/* A missed event may have replaced any live symbol, and a wrong name is worse than none. */
static void drop_names(struct event_stream *stream) {
    code_table_retire_all(stream->source->table, stream->source->reader->progress.time + 1);
    stream->names_dropped = true;
    stream->has_gaps = true;
    stream->behind = false;
}

static size_t image_count(const struct event_stream *stream) {
    GHashTable *images = stream->source->reader->journal.images;
    return images ? g_hash_table_size(images) : 0;
}

void event_stream_read(struct event_stream *stream, struct stream_needs *needs) {
    if (!event_stream_has_journal(stream))
        return;
    struct code_reader *reader = stream->source->reader;
    size_t known_images = image_count(stream);
    enum read_result result = code_reader_read(reader, READ_BUDGET, NULL);
    stream->journal_sequence = reader->progress.sequence;
    stream->first_time = MIN(stream->first_time, reader->journal.header.opened_ns ?: TIME_NEVER);
    stream->has_gaps |= reader->progress.skipped > 0;
    needs->images |= image_count(stream) != known_images;
    if (result == READ_FAILED) {
        if (stream->behind)
            drop_names(stream);
        code_reader_close(reader);
    } else if (result == READ_MORE) {
        needs->more_reading = true;
    } else {
        stream->behind = stream->ring_sequence > stream->journal_sequence;
        if (reader->journal.end == JOURNAL_REPLACED && !stream->successor_requested)
            needs->successor = stream->successor_requested = true;
    }
}

static bool journal_has_every_event(const struct event_stream *stream) {
    const struct code_reader *reader = stream->source->reader;
    return event_stream_has_journal(stream) && reader->journal.end != JOURNAL_REPLACED &&
           !journal_has_stopped(reader);
}

void event_stream_settle(struct event_stream *stream) {
    struct code_reader *reader = stream->source->reader;
    bool has_no_input = !stream->ring_sequence && journal_has_stopped(reader);
    if (stream->behind || has_no_input ||
        (stream->ring_overflow && !journal_has_every_event(stream))) {
        drop_names(stream);
        code_reader_close(reader);
    }
    stream->ring_overflow = false;
}

size_t event_stream_memory(const struct event_stream *stream) {
    return STREAM_OVERHEAD + image_count(stream) * IMAGE_COST;
}
