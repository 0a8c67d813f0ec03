/* Walks the records of a perf.data. */

#include "base/error.h"
#include "profile/formats/file_window.h"
#include "profile/formats/perf_data/perf_file.h"

/* From Linux 6.19, the user's half of a call chain may follow in a record of its own. */
#define RECORD_DEFERRED_CALL_CHAIN 22

struct walk {
    struct perf_file *file;
    uint64_t place;
    uint64_t last_time;
    struct file_window window;
    struct address_buffer addresses;
};

/* The bytes at the current place, or NULL if the records end before them. */
static const uint8_t *peek(struct walk *walk, size_t size) {
    if (size > walk->file->data_end - walk->place)
        return NULL;
    return file_window_get(&walk->window, walk->place, size);
}

/* Some of perf's own records have more bytes behind them than their size says. */
static uint64_t payload_size(const struct perf_event_header *header, const uint8_t *bytes) {
    struct cursor body = {.at = bytes + sizeof *header, .left = header->size - sizeof *header};
    if (header->type == TOOL_RECORD_TRACING_DATA)
        return cursor_u32(&body);
    return header->type == TOOL_RECORD_AUXTRACE ? cursor_u64(&body) : 0;
}

/* Those that perf makes up have the id 0, and the first event's layout. */
static const struct perf_file_event *event_of(const struct perf_file *file, const uint8_t *bytes) {
    if (file->events->len == 0)
        return NULL;
    const struct perf_file_event *first = file->events->pdata[0];
    uint64_t id = file->events->len > 1 ? record_event_id(&first->attr, bytes) : 0;
    return id ? g_hash_table_lookup(file->event_by_id, GSIZE_TO_POINTER(id)) : first;
}

static const char *foreign_content(uint32_t type, const struct perf_file_event *event) {
    if (type == TOOL_RECORD_COMPRESSED || type == TOOL_RECORD_COMPRESSED2)
        return "compressed records";
    if (type == RECORD_DEFERRED_CALL_CHAIN)
        return "deferred call chains";
    if (type != PERF_RECORD_SAMPLE || !event)
        return NULL;
    uint64_t fields = event->attr.sample_type;
    if (fields & PERF_SAMPLE_STACK_USER && fields & PERF_SAMPLE_REGS_USER)
        return "DWARF stacks";
    if (fields & PERF_SAMPLE_BRANCH_STACK &&
        event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return "LBR stacks";
    return NULL;
}

/* Where the file has no times, its order is all there is to go by. */
static void stamp(struct walk *walk, const struct perf_event_attr *attr, struct record *record) {
    bool timed = attr->sample_type & PERF_SAMPLE_TIME;
    if (record->type == RECORD_SAMPLE) {
        if (!timed)
            record->sample.time = walk->last_time + 1;
        walk->last_time = record->sample.time;
    } else if (record->type == RECORD_TASK && !(timed && attr->sample_id_all)) {
        record->task.time = ++walk->last_time;
    }
}

static bool decode(struct walk *walk, uint32_t type, const struct perf_file_event *event,
                   const uint8_t *bytes, struct record *record) {
    record->type = RECORD_IGNORED;
    if (type >= TOOL_RECORD_ATTR)
        return perf_file_take_tool_record(walk->file, bytes);
    if (!event)
        return type > PERF_RECORD_MMAP2; /* none that is needed, so it may come before its event */
    if (!record_decode(&event->attr, bytes, &walk->addresses, record))
        return false;
    if (record->type == RECORD_SAMPLE)
        record->sample.event = event->index;
    stamp(walk, &event->attr, record);
    return true;
}

/* NULL where there is no telling how far the record reaches. */
static const uint8_t *frame_record(struct walk *walk, struct perf_event_header *header) {
    const uint8_t *bytes = peek(walk, sizeof *header);
    if (bytes) {
        memcpy(header, bytes, sizeof *header);
        if (header->size < sizeof *header || header->type == 0 ||
            header->type >= TOOL_RECORD_LIMIT) {
            perf_file_damaged(walk->file, walk->place, "a damaged record hides all behind it");
            return NULL;
        }
        bytes = peek(walk, header->size);
    }
    if (bytes && payload_size(header, bytes) <= walk->file->data_end - walk->place - header->size)
        return bytes;
    perf_file_damaged(walk->file, walk->place, "the last record is cut short");
    return NULL;
}

static bool walk_records(struct walk *walk, const char **foreign, GError **error) {
    struct perf_file *file = walk->file;
    struct perf_event_header header;
    for (const uint8_t *bytes;
         walk->place < file->data_end && (bytes = frame_record(walk, &header));
         walk->place += header.size + payload_size(&header, bytes)) {
        const struct perf_file_event *event = event_of(file, bytes);
        *foreign = foreign_content(header.type, event);
        if (*foreign)
            break;
        struct record record;
        if (!decode(walk, header.type, event, bytes, &record))
            perf_file_damaged(file, walk->place, "a damaged record is left out");
        else if (!perf_file_add(file, &record, error))
            return false;
    }
    return !walk->window.failure || fail_with(error, ERROR_SYSTEM, "cannot read %s: %s", file->name,
                                              g_strerror(walk->window.failure));
}

bool perf_file_read_records(struct perf_file *file, const char **foreign, GError **error) {
    g_autofree struct walk *walk = g_new0(struct walk, 1);
    walk->file = file;
    walk->place = file->data_start;
    walk->window.fd = file->fd;
    *foreign = NULL;
    bool read = walk_records(walk, foreign, error);
    file_window_drop(&walk->window);
    return read;
}
