#include "profile/formats/jitdump_reader.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "perfmap/base/cursor.h"
#include "perfmap/base/machine.h"
#include "profile/formats/jitdump_records.h"
#include "profile/formats/jitdump_unwinding.h"
#include "profile/formats/stored_rules.h"

/* V8 marks its header so, and writes lines for where an old perf put the code in its ELF files. */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_OFFSET 0x40

/* A symbol's detail in the table, before its stored rules. */
struct place_in_file {
    uint64_t code;
    uint64_t line_table; /* of the record, or 0 */
    uint32_t file;       /* which of the reader's */
} __attribute__((packed));

static struct place_in_file place_of(const struct code_symbol *symbol) {
    struct place_in_file place;
    memcpy(&place, code_symbol_detail(symbol), sizeof place);
    return place;
}

size_t jitdump_read_code(const struct code_reader *reader, const struct code_symbol *symbol,
                         uint64_t address, uint8_t *bytes, size_t size) {
    struct place_in_file place = place_of(symbol);
    uint64_t offset = address - symbol->span.address;
    if (place.file != reader->files || reader->jitdump.is_foreign)
        return 0;
    return (size_t)MAX(pread(reader->window.fd, bytes, MIN(size, symbol->span.size - offset),
                             (off_t)(place.code + offset)),
                       0);
}

char *jitdump_read_line(const struct code_reader *reader, const struct code_symbol *symbol,
                        uint64_t address, uint32_t *line) {
    struct place_in_file place = place_of(symbol);
    /* The load follows its lines, behind unwind rules at most. */
    size_t size = MIN(place.code - place.line_table, JITDUMP_LINES_MAX);
    if (!place.line_table || place.file != reader->files)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(size);
    struct cursor record = {
        .at = bytes,
        .left = (size_t)MAX(pread(reader->window.fd, bytes, size, (off_t)place.line_table), 0)};
    struct jitdump_debug_info table;
    cursor_skip(&record, 1, sizeof(struct jitdump_prefix));
    cursor_copy(&record, &table, sizeof table);
    uint64_t wanted = address - symbol->span.address + reader->jitdump.line_offset;
    const char *file = NULL;
    uint32_t found = 0;
    for (uint64_t i = 0; i < table.entry_count; i++) {
        struct jitdump_debug_entry entry;
        const char *name = jitdump_take_line(&record, &entry);
        /* node 20 may write a file's name from freed memory, and the entries then fall apart. */
        if (!name || (reader->jitdump.line_offset &&
                      entry.address - table.address > symbol->span.size + V8_LINE_OFFSET))
            return NULL;
        if (entry.address - table.address > wanted)
            break;
        file = strcmp(name, JITDUMP_SAME_FILE) == 0 ? file : name;
        found = entry.line;
    }
    *line = found;
    return g_strdup(file);
}

bool jitdump_unwind_rules(const struct code_symbol *symbol, struct unwind_rules *rules) {
    struct cursor detail = {code_symbol_detail(symbol), symbol->detail_size, false};
    cursor_skip(&detail, 1, sizeof(struct place_in_file));
    return stored_rules_read(detail, rules);
}

static void load(struct code_reader *reader, const struct jitdump_record *record,
                 const struct jitdump_load *code, const char *name, struct cursor detail) {
    struct read_progress *progress = &reader->progress;
    progress->untimed |= !jitdump_time_is_monotonic(record->prefix.time);
    progress->first_time = progress->first_time ?: record->prefix.time;
    progress->time = MAX(progress->time, record->prefix.time);
    reader_load(reader, &(struct code_load){.address = code->address,
                                            .size = code->size,
                                            .time = record->prefix.time,
                                            .index = (uint32_t)code->index,
                                            .symbol = name,
                                            .symbol_length = strlen(name),
                                            .detail = detail.at,
                                            .detail_size = (uint32_t)detail.left});
}

static void apply_lines(struct code_reader *reader, const struct jitdump_record *record) {
    reader->jitdump.line_table = record->offset;
    reader->jitdump.lines_for = record->debug.address;
}

static void apply_unwinding(struct code_reader *reader, const struct jitdump_record *record) {
    g_clear_pointer(&reader->jitdump.unwinding, jitdump_unwinding_free);
    reader->jitdump.unwinding = jitdump_unwinding_read(&reader->window, record);
}

static void apply_load(struct code_reader *reader, const struct jitdump_record *record) {
    struct place_in_file place = {.code = record->rest, .file = reader->files};
    if (reader->jitdump.lines_for == record->load.address)
        place.line_table = reader->jitdump.line_table;
    reader->jitdump.line_table = 0;
    struct cursor detail = {(const uint8_t *)&place, sizeof place, false};
    g_autoptr(GByteArray) with_rules = NULL;
    if (reader->jitdump.unwinding) {
        with_rules = g_byte_array_append(g_byte_array_new(), detail.at, sizeof place);
        if (!jitdump_unwinding_take(reader->jitdump.unwinding, &record->load, with_rules))
            g_clear_pointer(&reader->jitdump.unwinding, jitdump_unwinding_free);
        detail = (struct cursor){with_rules->data, with_rules->len, false};
    }
    load(reader, record, &record->load, record->name, detail);
}

static void apply_move(struct code_reader *reader, const struct jitdump_record *record) {
    const struct code_symbol *old =
        code_table_retire(reader->table, record->move.old_address, record->prefix.time);
    if (!old) {
        reader_skip(reader, record->offset);
        return;
    }
    g_autofree char *name = g_strdup(old->symbol); /* the load may free the old symbol */
    g_autofree uint8_t *detail = g_memdup2(code_symbol_detail(old), old->detail_size);
    const struct jitdump_load code = {
        .address = record->move.new_address, .size = record->move.size, .index = old->index};
    load(reader, record, &code, name, (struct cursor){detail, old->detail_size, false});
}

enum read_result read_jitdump(struct code_reader *reader, uint64_t stop, GError **error) {
    struct read_progress *progress = &reader->progress;
    struct jitdump_records records = {
        .window = &reader->window, .offset = progress->offset, .file_size = reader->file_size};
    if (!progress->offset) {
        /* V8 buffers even its header. */
        progress->cut_short = reader->file_size < sizeof records.header;
        if (progress->cut_short)
            return READ_CAUGHT_UP;
        if (!jitdump_read_header(&records, error))
            return READ_FAILED;
        progress->untimed = records.header.flags & JITDUMP_FLAG_ARCH_CLOCK;
        reader->jitdump.line_offset = records.header.padding == V8_PADDING ? V8_LINE_OFFSET : 0;
        reader->jitdump.is_foreign =
            records.header.machine && records.header.machine != ELF_MACHINE;
        progress->header_time = records.header.time;
        if (records.header.padding == PERFMAP_JITDUMP_INITIAL_CLOCK)
            reader->clock_offset = 0;
        progress->offset_unknown = reader->clock_offset == CLOCK_OFFSET_UNKNOWN;
    }
    while ((progress->offset = records.offset) <= stop) {
        struct jitdump_record record;
        enum jitdump_step step = jitdump_next_record(&records, &record);
        progress->cut_short = step == JITDUMP_CUT_SHORT;
        if (step == JITDUMP_END || step == JITDUMP_CUT_SHORT)
            return READ_CAUGHT_UP;
        if (step == JITDUMP_BAD_SIZE) {
            fail_with(error, ERROR_MALFORMED,
                      "the record at offset %" PRIu64 " gives its size as %u bytes", record.offset,
                      record.prefix.size);
            return READ_FAILED;
        }
        record.prefix.time = clock_from_local(record.prefix.time, reader->clock_offset);
        if (step == JITDUMP_BAD_RECORD)
            reader_skip(reader, record.offset);
        else if (reader_is_past_fork(reader, record.prefix.time))
            continue;
        else if (record.prefix.type == JITDUMP_DEBUG_INFO)
            apply_lines(reader, &record);
        else if (record.prefix.type == JITDUMP_UNWINDING_INFO && reader->reads_stacks)
            apply_unwinding(reader, &record);
        else if (record.prefix.type == JITDUMP_LOAD && !jitdump_is_shadow(&record))
            apply_load(reader, &record);
        else if (record.prefix.type == JITDUMP_MOVE)
            apply_move(reader, &record);
    }
    return READ_MORE;
}
