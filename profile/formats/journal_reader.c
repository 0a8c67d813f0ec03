#include "profile/formats/journal_reader.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <unistd.h>

#include "base/error.h"
#include "base/paths.h"
#include "profile/formats/journal_detail.h"
#include "profile/formats/journal_interpreters.h"

static uint32_t backdating_us(const struct journal_state *journal,
                              const struct perfmap_journal_load *load, uint64_t time) {
    if (!(load->flags & PERFMAP_BACKDATED) ||
        load->record.sequence <= journal->header.snapshot_sequence)
        return 0;
    return (uint32_t)CLAMP((int64_t)(journal->published_at - time) / 1000, 1, UINT32_MAX);
}

static bool apply_load(const struct journal_record *record) {
    struct perfmap_journal_load load;
    if (!journal_record_copy(record, &load, sizeof load))
        return false;
    const char *name = journal_record_text(record, sizeof load, load.name_length + 1u);
    if (!name)
        return false;
    uint32_t backdating = backdating_us(&record->reader->journal, &load, record->head.time_ns);
    reader_load(record->reader, &(struct code_load){.address = load.address,
                                                    .size = load.code_size,
                                                    .time = record->head.time_ns,
                                                    .index = load.index,
                                                    .backdating_us = backdating,
                                                    .symbol = name,
                                                    .symbol_length = load.name_length,
                                                    .group_length = load.group_length,
                                                    .kind = (uint8_t)load.kind,
                                                    .flags = (uint8_t)load.flags});
    return true;
}

static bool apply_retire(const struct journal_record *record) {
    struct perfmap_journal_retire retire;
    if (!journal_record_copy(record, &retire, sizeof retire))
        return false;
    if (journal_record_may_retire(record))
        code_table_retire(record->reader->table, retire.address, record->head.time_ns);
    return true;
}

static bool apply_source(const struct journal_record *record) {
    struct perfmap_journal_source source;
    if (!journal_record_copy(record, &source, sizeof source))
        return false;
    const struct code_symbol *symbol = code_table_live_at(record->reader->table, source.address);
    uint64_t lines_size = source.line_count * sizeof(struct perfmap_journal_line);
    uint64_t size = lines_size + source.inline_count * sizeof(struct perfmap_journal_inline) +
                    source.strings_size;
    /* Past the limit, the lines go first. */
    uint64_t left_out = size > JOURNAL_SOURCE_MAX ? lines_size : 0;
    if (!symbol || !record->reader->reads_frames || size - left_out > JOURNAL_SOURCE_MAX)
        return true;
    const char *tables = journal_record_text(record, sizeof source + left_out, size - left_out);
    struct source_counts counts = {left_out ? 0 : source.line_count, source.inline_count};
    if (tables)
        journal_set_source(record->reader->table, symbol, counts, (const uint8_t *)tables,
                           (uint32_t)(size - left_out));
    return tables;
}

static bool apply_unwind(const struct journal_record *record) {
    struct perfmap_journal_unwind unwind;
    if (!journal_record_copy(record, &unwind, sizeof unwind))
        return false;
    const struct code_symbol *symbol = code_table_live_at(record->reader->table, unwind.address);
    if (!symbol || !record->reader->reads_stacks)
        return true;
    uint64_t instructions = (uint64_t)unwind.rules.initial_size + unwind.rules.program_size;
    struct cursor rules = {.left = sizeof unwind.rules + instructions};
    if (instructions <= UNWIND_MAX)
        rules.at = journal_record_bytes(record, offsetof(struct perfmap_journal_unwind, rules),
                                        rules.left);
    if (rules.at)
        journal_set_rules(record->reader->table, symbol, rules);
    return rules.at;
}

static bool apply_code(const struct journal_record *record) {
    struct perfmap_journal_code code;
    if (!journal_record_copy(record, &code, sizeof code))
        return false;
    const struct code_symbol *symbol = code_table_live_at(record->reader->table, code.address);
    if (!symbol || !record->reader->reads_stacks)
        return true;
    if (sizeof code + symbol->span.size > record->head.size)
        return false;
    journal_set_code_place(
        record->reader->table, symbol,
        (struct code_place){record->reader->files, record->offset + sizeof code});
    return true;
}

bool journal_read_code(const struct code_reader *reader, const struct code_symbol *symbol,
                       uint8_t *bytes) {
    struct code_place place = journal_code_place(symbol);
    return place.file == reader->files && pread(reader->window.fd, bytes, symbol->span.size,
                                                (off_t)place.offset) == (ssize_t)symbol->span.size;
}

static const struct journal_image *image_numbered(const struct code_reader *reader,
                                                  uint32_t number) {
    GHashTable *images = reader->journal.images;
    return number && images ? g_hash_table_lookup(images, GUINT_TO_POINTER(number)) : NULL;
}

static bool apply_probe(const struct journal_record *record) {
    struct perfmap_journal_probe probe;
    if (!journal_record_copy(record, &probe, sizeof probe) || probe.name_length > UINT16_MAX)
        return false;
    const char *name =
        probe.image ? journal_record_text(record, sizeof probe, probe.name_length + 1) : "";
    const struct code_symbol *symbol = code_table_live_at(record->reader->table, probe.address);
    const struct journal_image *image = image_numbered(record->reader, probe.image);
    struct adopted_place place = {0};
    if (image && probe.address - image->address != probe.file_offset)
        place = (struct adopted_place){image->address, probe.file_offset};
    if (name && symbol)
        journal_set_probe(record->reader->table, symbol, probe.image, name, place);
    return name;
}

static bool apply_image(const struct journal_record *record) {
    struct perfmap_journal_image image;
    if (!journal_record_copy(record, &image, sizeof image) || image.name_length > NAME_MAX)
        return false;
    const char *name = journal_record_text(record, sizeof image, image.name_length + 1);
    if (!name || strchr(name, '/') || !pid_in_path(name, FILE_IMAGE))
        return false;
    GHashTable **images = &record->reader->journal.images;
    if (!*images)
        *images = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (g_hash_table_size(*images) >= JOURNAL_IMAGES_MAX)
        return false;
    struct journal_image *kept = g_malloc(sizeof *kept + image.name_length + 1);
    *kept = (struct journal_image){image.address, image.number};
    memcpy(kept->name, name, image.name_length + 1);
    g_hash_table_insert(*images, GUINT_TO_POINTER(image.number), kept);
    return true;
}

static bool apply_end(const struct journal_record *record) {
    struct perfmap_journal_end end;
    if (!journal_record_copy(record, &end, sizeof end))
        return false;
    record->reader->journal.end =
        end.reason == PERFMAP_JOURNAL_END_REPLACED ? JOURNAL_REPLACED : JOURNAL_CLOSED;
    return true;
}

static bool should_apply(const struct journal_record *record) {
    const struct journal_state *journal = &record->reader->journal;
    if (reader_is_past_fork(record->reader, record->head.time_ns))
        return false;
    return !journal->applied || record->head.sequence > journal->applied;
}

/* A snapshot of just what the table has live tells where its instructions are now. */
static bool repeats_table(const struct journal_record *record) {
    const struct code_reader *reader = record->reader;
    return !reader->fork.to && reader->journal.applied == reader->journal.header.snapshot_sequence;
}

/* False for a damaged record. */
static bool apply(const struct journal_record *record) {
    switch (record->head.type) {
    case PERFMAP_JOURNAL_LOAD:
        return !should_apply(record) || apply_load(record);
    case PERFMAP_JOURNAL_RETIRE:
        return !should_apply(record) || apply_retire(record);
    case PERFMAP_JOURNAL_SOURCE:
        return !should_apply(record) || apply_source(record);
    case PERFMAP_JOURNAL_PROBE:
        return !should_apply(record) || apply_probe(record);
    case PERFMAP_JOURNAL_UNWIND:
        return !should_apply(record) || apply_unwind(record);
    case PERFMAP_JOURNAL_CODE:
        return !(should_apply(record) || repeats_table(record)) || apply_code(record);
    case PERFMAP_JOURNAL_PUBLISHED:
        record->reader->journal.published_at = record->head.time_ns;
        return true;
    case PERFMAP_JOURNAL_INTERPRETER:
    case PERFMAP_JOURNAL_FUNCTION:
    case PERFMAP_JOURNAL_FUNCTION_MOVE:
        return journal_apply_interpreter_record(record);
    case PERFMAP_JOURNAL_IMAGE:
        return apply_image(record);
    case PERFMAP_JOURNAL_END:
        return apply_end(record);
    default:
        return true;
    }
}

bool journal_read_header(int fd, struct perfmap_journal_header *header, GError **error) {
    const uint32_t shortest = offsetof(struct perfmap_journal_header, monotonic_offset_ns);
    ssize_t size = pread(fd, header, sizeof *header, 0);
    if (size < shortest ||
        memcmp(header->magic, PERFMAP_JOURNAL_MAGIC, sizeof header->magic) != 0) {
        fail_with(error, ERROR_MALFORMED, "the file does not begin with a journal's header");
    } else if (header->version != PERFMAP_JOURNAL_VERSION) {
        fail_with(error, ERROR_UNSUPPORTED,
                  "the journal has version %u, and this release reads version %d", header->version,
                  PERFMAP_JOURNAL_VERSION);
    } else if (header->header_size < shortest) {
        fail_with(error, ERROR_MALFORMED, "the header gives its size as %u bytes",
                  header->header_size);
    } else {
        size_t known = MIN(header->header_size, (size_t)size);
        memset((char *)header + known, 0, sizeof *header - known);
        header->boot_id[sizeof header->boot_id - 1] = '\0';
        header->command[sizeof header->command - 1] = '\0';
        return true;
    }
    return false;
}

static void take_clock(struct code_reader *reader, struct perfmap_journal_header *header) {
    struct read_progress *progress = &reader->progress;
    /* A child need not be in its parent's namespace. */
    if (header->has_offsets && (reader->clock_offset == CLOCK_OFFSET_UNKNOWN || reader->fork.to))
        reader->clock_offset = header->monotonic_offset_ns;
    /* The producer has changed namespaces, and nothing says between which records. */
    progress->untimed |= header->has_offsets && header->monotonic_offset_ns != reader->clock_offset;
    progress->offset_unknown = reader->clock_offset == CLOCK_OFFSET_UNKNOWN;
    progress->header_time = header->snapshot_sequence ? 0 : header->snapshot_ns;
    header->opened_ns = clock_from_local(header->opened_ns, reader->clock_offset);
    header->snapshot_ns = clock_from_local(header->snapshot_ns, reader->clock_offset);
    progress->first_time = header->snapshot_ns;
}

static bool begin_file(struct code_reader *reader, GError **error) {
    struct journal_state *journal = &reader->journal;
    struct read_progress *progress = &reader->progress;
    struct perfmap_journal_header header;
    if (!journal_read_header(reader->window.fd, &header, error))
        return false;
    take_clock(reader, &header);
    bool follows_on =
        header.id == journal->header.id && progress->sequence >= header.snapshot_sequence;
    if (journal->header.version && !follows_on) {
        code_reader_end_names(reader);
        progress->sequence = 0;
    }
    /* Functions have no numbers, so only the time shows that none of their changes was missed. */
    if (progress->time < header.snapshot_ns)
        journal_end_interpreters(reader);
    if (!follows_on && header.snapshot_sequence)
        journal->history_since = header.snapshot_ns;
    journal->applied = progress->sequence;
    journal->header = header;
    progress->offset = header.header_size;
    return true;
}

/* A snapshot's numbers are in no order, so they count only once it has been read whole. */
static void advance(struct code_reader *reader, const struct perfmap_journal_record *head) {
    struct read_progress *progress = &reader->progress;
    uint64_t snapshot = reader->journal.header.snapshot_sequence;
    progress->offset += head->size;
    if (head->sequence > snapshot)
        progress->sequence = MAX(progress->sequence, head->sequence);
    if (head->sequence || head->type == PERFMAP_JOURNAL_END)
        progress->time = MAX(progress->time, MIN(head->time_ns, TIME_LATEST));
}

/* Asked before any record is read, since one that is being stored could be read in part. */
static uint64_t end_of_records(const struct code_reader *reader) {
    struct perfmap_journal_header header;
    bool is_given = journal_read_header(reader->window.fd, &header, NULL) && header.size;
    atomic_thread_fence(memory_order_acquire); /* a system call does not order loads */
    return is_given ? header.size : reader->file_size;
}

enum read_result read_journal(struct code_reader *reader, uint64_t stop, GError **error) {
    struct read_progress *progress = &reader->progress;
    if (!progress->offset && !begin_file(reader, error))
        return READ_FAILED;
    uint64_t end = end_of_records(reader);
    reader->file_size = MIN(reader->file_size, end);
    struct journal_record record = {.reader = reader};
    while ((record.offset = progress->offset) + sizeof record.head <= reader->file_size &&
           file_window_copy(&reader->window, record.offset, &record.head, sizeof record.head)) {
        uint32_t size = record.head.size;
        if (size < sizeof record.head || size % 8 || size > PERFMAP_JOURNAL_RECORD_MAX) {
            fail_with(error, ERROR_MALFORMED,
                      "the record at offset %" PRIu64 " gives its size as %u bytes", record.offset,
                      size);
            return READ_FAILED;
        }
        if (record.offset + size > reader->file_size)
            break;
        record.head.time_ns = clock_from_local(record.head.time_ns, reader->clock_offset);
        if (!apply(&record))
            reader_skip(reader, record.offset);
        advance(reader, &record.head);
        if (progress->offset > stop)
            return READ_MORE;
    }
    progress->cut_short = progress->offset < end;
    progress->sequence = MAX(progress->sequence, reader->journal.header.snapshot_sequence);
    return READ_CAUGHT_UP;
}

bool journal_has_stopped(const struct code_reader *reader) {
    struct perfmap_journal_header header;
    return reader->format == CODE_FORMAT_JOURNAL &&
           journal_read_header(reader->window.fd, &header, NULL) &&
           header.flags & PERFMAP_JOURNAL_STOPPED;
}

void journal_skip_through(struct code_reader *reader, uint64_t sequence, uint64_t time) {
    reader->journal.applied = reader->progress.sequence = sequence;
    reader->progress.time = MAX(reader->progress.time, time);
}

bool journal_probe_point(const struct code_reader *reader, const struct code_symbol *symbol,
                         struct probe_point *point) {
    const struct journal_image *image = image_numbered(reader, symbol->image);
    if (!image)
        return false;
    struct adopted_place place = journal_adopted_place(symbol);
    /* Another copy of the library has an image of this number too. */
    if (place.file_offset && place.image_address != image->address)
        return false;
    *point = (struct probe_point){image, journal_probe_name(symbol),
                                  place.file_offset ?: symbol->span.address - image->address};
    return true;
}
