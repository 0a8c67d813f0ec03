/* A function's detail is its first position, its source counts, and its tables. */
#include "profile/formats/journal_interpreters.h"

#include "profile/formats/journal_detail.h"
#include "profile/formats/journal_reader.h"

static bool take_word(struct perfmap_journal_word stored, struct perfmap_word *word) {
    *word = (struct perfmap_word){stored.place, stored.reg, stored.offset, stored.shift};
    return stored.place <= PERFMAP_WORD_ON_STACK && stored.shift < 64;
}

static void end_ranges(struct timeline *ranges, struct span within, uint64_t time) {
    uint64_t end = within.address + within.size;
    struct span *span;
    for (uint64_t at = within.address; at < end && (span = timeline_overlap(ranges, at, end - at));
         at = span->address + span->size) {
        struct interpreter_range *range = (struct interpreter_range *)span;
        range->ended = MIN(range->ended, time);
    }
}

static bool apply_range(const struct journal_record *record) {
    struct perfmap_journal_interpreter stored;
    struct interpreter_range range = {.ended = TIME_NEVER};
    if (!journal_record_copy(record, &stored, sizeof stored) || !stored.code_size ||
        stored.code_size > UINT64_MAX - stored.address ||
        !take_word(stored.function, &range.function) ||
        !take_word(stored.position, &range.position))
        return false;
    range.span = (struct span){.address = stored.address, .size = stored.code_size};
    range.flags = stored.flags;
    struct timeline *ranges = &record->reader->journal.interpreters;
    if (range.function.place == PERFMAP_WORD_NONE) {
        if (journal_record_may_retire(record))
            end_ranges(ranges, range.span, record->head.time_ns);
        return true;
    }
    for (struct span *old; (old = timeline_overlap(ranges, stored.address, stored.code_size));)
        timeline_drop(ranges, old);
    if (ranges->live.count >= INTERPRETER_RANGES_MAX)
        return false;
    timeline_begin(ranges, g_memdup2(&range, sizeof range));
    return true;
}

static bool apply_function(const struct journal_record *record) {
    struct perfmap_journal_function function;
    if (!journal_record_copy(record, &function, sizeof function) ||
        function.name_length > PERFMAP_NAME_MAX)
        return false;
    /* The snapshot of a file that follows on repeats what is live. */
    struct code_table *functions = record->reader->functions;
    const struct code_symbol *known = code_table_live_at(functions, function.id);
    if (known && known->span.since == record->head.time_ns)
        return true;

    uint64_t size =
        function.line_count * sizeof(struct perfmap_journal_line) + function.strings_size;
    const char *tables =
        size > JOURNAL_SOURCE_MAX
            ? NULL
            : journal_record_text(record, sizeof function, size + function.name_length + 1);
    if (!tables || (size && tables[size - 1]))
        return false;
    g_autoptr(GByteArray) detail = g_byte_array_new();
    if (size) {
        const struct source_counts counts = {.lines = function.line_count};
        g_byte_array_append(detail, (const uint8_t *)&function.first_position, sizeof(uint64_t));
        g_byte_array_append(detail, (const uint8_t *)&counts, sizeof counts);
        g_byte_array_append(detail, (const uint8_t *)tables, (guint)size);
    }
    code_table_load(functions, &(struct code_load){.address = function.id,
                                                   .size = function.id_count,
                                                   .time = record->head.time_ns,
                                                   .symbol = tables + size,
                                                   .symbol_length = function.name_length,
                                                   .kind = PERFMAP_KIND_INTERPRETER,
                                                   .detail = detail->data,
                                                   .detail_size = detail->len});
    return true;
}

static bool apply_move(const struct journal_record *record) {
    struct perfmap_journal_function_move move;
    if (!journal_record_copy(record, &move, sizeof move))
        return false;
    struct code_table *functions = record->reader->functions;
    const struct code_symbol *old = code_table_live_at(functions, move.from);
    if (old && journal_record_may_retire(record))
        code_table_retire(functions, move.from, record->head.time_ns);
    if (!old || !move.to)
        return true;

    /* The load may free the old symbol. */
    g_autofree char *name = g_strdup(old->symbol);
    g_autofree uint8_t *detail = g_memdup2(code_symbol_detail(old), old->detail_size);
    uint64_t first_position = cursor_u64(&(struct cursor){detail, old->detail_size, false});
    if (first_position - move.from < old->span.size) {
        first_position += move.to - move.from;
        memcpy(detail, &first_position, sizeof first_position);
    }
    code_table_load(functions, &(struct code_load){.address = move.to,
                                                   .size = old->span.size,
                                                   .time = record->head.time_ns,
                                                   .symbol = name,
                                                   .symbol_length = strlen(name),
                                                   .kind = PERFMAP_KIND_INTERPRETER,
                                                   .detail = detail,
                                                   .detail_size = old->detail_size});
    return true;
}

bool journal_apply_interpreter_record(const struct journal_record *record) {
    struct code_reader *reader = record->reader;
    if (!reader->functions || reader_is_past_fork(reader, record->head.time_ns))
        return true;
    reader->progress.time = MAX(reader->progress.time, MIN(record->head.time_ns, TIME_LATEST));
    return record->head.type == PERFMAP_JOURNAL_INTERPRETER ? apply_range(record)
           : record->head.type == PERFMAP_JOURNAL_FUNCTION  ? apply_function(record)
                                                            : apply_move(record);
}

void journal_end_interpreters(struct code_reader *reader) {
    if (!reader->functions)
        return;
    uint64_t end = reader->progress.time + 1;
    end_ranges(&reader->journal.interpreters, (struct span){.size = UINT64_MAX}, end);
    code_table_retire_all(reader->functions, end);
}

bool code_function_line(const struct code_symbol *function, uint64_t position, const char **file,
                        uint32_t *line) {
    struct cursor detail = {code_symbol_detail(function), function->detail_size, false};
    uint64_t first_position = cursor_u64(&detail), offset = position - first_position;
    const struct span *ids = &function->span;
    bool positions_are_ids = first_position - ids->address < ids->size;
    if (offset > UINT32_MAX || (positions_are_ids && position - ids->address >= ids->size))
        return false;
    return source_line_at(detail, offset, file, line);
}
