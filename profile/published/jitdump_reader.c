#include "profile/published/jitdump_reader.h"

#include <inttypes.h>
#include <string.h>

#include "profile/error.h"
#include "profile/published/format_reader.h"
#include "profile/published/jitdump_records.h"

uint64_t jitdump_code_offset(const struct code_symbol *symbol) {
    uint64_t offset;
    memcpy(&offset, code_symbol_detail(symbol), sizeof offset);
    return offset;
}

static void load(struct code_reader *reader, const struct jitdump_record *record,
                 const struct jitdump_load *code, const char *name, uint64_t code_offset) {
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
                                            .detail = &code_offset,
                                            .detail_size = sizeof code_offset});
}

static void move(struct code_reader *reader, const struct jitdump_record *record) {
    const struct code_symbol *old =
        code_table_retire(reader->table, record->move.old_address, record->prefix.time);
    if (!old) {
        reader_skip(reader, record->offset);
        return;
    }
    g_autofree char *name = g_strdup(old->symbol); /* the load may free the old symbol */
    const struct jitdump_load code = {
        .address = record->move.new_address, .size = record->move.size, .index = old->index};
    load(reader, record, &code, name, jitdump_code_offset(old));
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
            g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_MALFORMED,
                        "the record at offset %" PRIu64 " gives its size as %u bytes",
                        record.offset, record.prefix.size);
            return READ_FAILED;
        }
        record.prefix.time = clock_from_local(record.prefix.time, reader->clock_offset);
        if (step == JITDUMP_BAD_RECORD)
            reader_skip(reader, record.offset);
        else if (record.prefix.type == JITDUMP_LOAD)
            load(reader, &record, &record.load, record.name, record.rest);
        else if (record.prefix.type == JITDUMP_MOVE)
            move(reader, &record);
    }
    return READ_MORE;
}
