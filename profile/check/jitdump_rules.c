#include "profile/check/jitdump_rules.h"

#include <inttypes.h>
#include <string.h>

/* The tables hold no names; a symbol's detail is the offset of its record. */
struct dump_check {
    struct checker *checker;
    struct jitdump_records records;
    struct code_table *code;
    struct code_table *unwind_tables; /* the ranges that perf maps after live code */
    GHashTable *indices;              /* code_index to the offset of its first load */
    struct pending_lines lines;
    struct jitdump_record unwinding; /* waits for its load; offset 0 if there is none */
    bool has_shadow;                 /* the next load has */
    uint64_t ended_at;               /* the offset of a record at which consumers stop, or 0 */
};

static uint64_t record_offset_of(const struct code_symbol *symbol) {
    uint64_t offset;
    memcpy(&offset, code_symbol_detail(symbol), sizeof offset);
    return offset;
}

static void add_range(struct code_table *table, const struct jitdump_record *record,
                      uint64_t address, uint64_t size) {
    code_table_load(table, &(struct code_load){.address = address,
                                               .size = size,
                                               .time = record->prefix.time,
                                               .symbol = "",
                                               .detail = &record->offset,
                                               .detail_size = sizeof record->offset});
    code_table_forget(table, TIME_NEVER, FORGET_ALL);
}

static void drop_unwind_tables(enum code_event event, const struct code_symbol *symbol,
                               void *context) {
    struct dump_check *dump = context;
    if (event == CODE_RETIRED)
        code_table_retire(dump->unwind_tables, symbol->span.address + symbol->span.size, 0);
}

static void check_header(struct dump_check *dump) {
    struct checker *checker = dump->checker;
    const struct jitdump_header *header = &dump->records.header;
    if (header->version > JITDUMP_VERSION)
        checker_report(checker, RULE_VERSION, offsetof(struct jitdump_header, version),
                       "the version is %u, not 1", header->version);
    if (header->flags & ~(uint64_t)JITDUMP_FLAG_ARCH_CLOCK)
        checker_report(checker, RULE_FLAGS, offsetof(struct jitdump_header, flags),
                       "the flags are 0x%" PRIx64 ", and only bit 0 is defined", header->flags);
    if (header->flags & JITDUMP_FLAG_ARCH_CLOCK)
        checker_report(checker, RULE_ARCH_CLOCK, offsetof(struct jitdump_header, flags),
                       "timestamps use the processor's clock (JITDUMP_FLAGS_ARCH_TIMESTAMP)");
    if (checker->path)
        check_dump_file(checker, (pid_t)header->pid);
}

static void check_load_name(struct checker *checker, const struct jitdump_record *record) {
    if (!*record->name)
        checker_report(checker, RULE_LOAD_NAME, record->offset, "the name is empty");
    else if (!g_utf8_validate(record->name, -1, NULL))
        checker_report(checker, RULE_LOAD_NAME, record->offset, "the name is not valid UTF-8");
    else if (strpbrk(record->name, "\r\n"))
        checker_report(checker, RULE_LOAD_NAME, record->offset, "the name contains a line break");
    check_folded_name(checker, record->offset, record->name, strlen(record->name));
}

static void check_load_fields(struct dump_check *dump, const struct jitdump_record *record) {
    struct checker *checker = dump->checker;
    const struct jitdump_header *header = &dump->records.header;
    const struct jitdump_load *load = &record->load;
    uint64_t padding = record->offset + record->prefix.size - record->rest - load->size;
    if (padding)
        checker_report(checker, RULE_PADDED_LOAD, record->offset,
                       "the load has %" PRIu64 " bytes of padding", padding);
    if (load->pid != header->pid)
        checker_report(checker, RULE_OTHER_PID, record->offset,
                       "the load's pid is %u, and the header's %u", load->pid, header->pid);
    if (load->vma != load->address)
        checker_report(checker, RULE_VMA, record->offset,
                       "vma is 0x%" PRIx64 ", and code_addr 0x%" PRIx64, load->vma, load->address);
    if (!(header->flags & JITDUMP_FLAG_ARCH_CLOCK) &&
        !jitdump_time_is_monotonic(record->prefix.time))
        checker_report(checker, RULE_CLOCK, record->offset,
                       "the timestamp %" PRIu64 " is not from CLOCK_MONOTONIC",
                       record->prefix.time);
    gpointer index = GSIZE_TO_POINTER(load->index);
    uint64_t first = GPOINTER_TO_SIZE(g_hash_table_lookup(dump->indices, index));
    if (first)
        checker_report(checker, RULE_REPEATED_INDEX, record->offset,
                       "the load at offset %" PRIu64 " has code_index %" PRIu64 " too", first,
                       load->index);
    else
        g_hash_table_insert(dump->indices, index, GSIZE_TO_POINTER(record->offset));
}

static void check_address_reuse(struct dump_check *dump, const struct jitdump_record *record) {
    const struct jitdump_load *load = &record->load;
    const struct code_symbol *old = code_table_overlap(dump->code, load->address, load->size);
    dump->checker->report->overlaps += old != NULL;
    if (old && old->span.since > record->prefix.time)
        checker_report(
            dump->checker, RULE_TIME_ORDER, record->offset,
            "the timestamp is earlier than that of the load it replaces, at offset %" PRIu64,
            record_offset_of(old));
    add_range(dump->code, record, load->address, load->size);
    old = code_table_overlap(dump->unwind_tables, load->address, load->size);
    if (!old)
        return;
    checker_report(dump->checker, RULE_UNWIND_COVERS, record->offset,
                   "the code overlaps the unwind tables at offset %" PRIu64, record_offset_of(old));
    code_table_retire(dump->unwind_tables, old->span.address, 0);
}

static void check_unwind_overlap(struct dump_check *dump, const struct jitdump_load *load) {
    const struct jitdump_record *record = &dump->unwinding;
    if (!record->unwinding.mapped_size)
        return;
    uint64_t start = load->address + load->size;
    uint64_t size = unwind_tables_offset(load->size) - load->size + record->unwinding.mapped_size;
    const struct code_symbol *neighbour = code_table_overlap(dump->code, start, size);
    if (neighbour)
        checker_report(dump->checker, RULE_UNWIND_COVERS, record->offset,
                       "the unwind tables overlap the code of the load at offset %" PRIu64,
                       record_offset_of(neighbour));
    else
        add_range(dump->unwind_tables, record, start, size);
}

static void check_load(struct dump_check *dump, const struct jitdump_record *record) {
    struct checker *checker = dump->checker;
    const struct jitdump_load *load = &record->load;
    checker->report->entries++;
    check_load_name(checker, record);
    check_load_fields(dump, record);
    if (check_range(checker, record->offset, load->address, load->size)) {
        check_entry_mapping(checker, record->offset, load->address);
        check_address_reuse(dump, record);
        check_lines_against_load(checker, &dump->lines, load);
        if (dump->unwinding.offset) {
            check_unwind_against_load(checker, &dump->unwinding, load);
            check_unwind_overlap(dump, load);
        }
    }
}

static void report_unattached(struct checker *checker, uint64_t offset, const char *what) {
    if (offset)
        checker_report(checker, RULE_UNATTACHED, offset, "no load record follows this %s record",
                       what);
}

static void check_move(struct dump_check *dump, const struct jitdump_record *record) {
    const struct jitdump_move *move = &record->move;
    bool known = code_table_retire(dump->code, move->old_address, record->prefix.time);
    checker_report(dump->checker, RULE_MOVE, record->offset, "the record moves %s0x%" PRIx64,
                   known ? "the code at " : "code that was never loaded, at ", move->old_address);
    add_range(dump->code, record, move->new_address, move->size);
}

static void check_record(struct dump_check *dump, const struct jitdump_record *record) {
    struct checker *checker = dump->checker;
    switch (record->prefix.type) {
    case JITDUMP_LOAD:
        dump->has_shadow = jitdump_is_shadow(record);
        if (!dump->has_shadow)
            check_load(dump, record);
        dump->lines = (struct pending_lines){0};
        dump->unwinding.offset = 0;
        break;
    case JITDUMP_MOVE:
        check_move(dump, record);
        break;
    case JITDUMP_DEBUG_INFO:
        report_unattached(checker, dump->lines.offset, "line");
        check_line_record(checker, record, &dump->lines);
        break;
    case JITDUMP_UNWINDING_INFO:
        report_unattached(checker, dump->unwinding.offset, "unwind");
        dump->unwinding = check_unwind_record(checker, record, dump->has_shadow)
                              ? *record
                              : (struct jitdump_record){0};
        break;
    case JITDUMP_CLOSE:
        dump->ended_at = record->offset;
        break;
    default:
        checker_report(checker, RULE_UNKNOWN_RECORD, record->offset, "the record's type is %u",
                       record->prefix.type);
        /* perf treats the zero-byte read of an empty body as an error, and stops. */
        if (record->prefix.size == sizeof record->prefix)
            dump->ended_at = record->offset;
    }
}

/* False once nothing more can be read. */
static bool check_next(struct dump_check *dump) {
    struct checker *checker = dump->checker;
    struct jitdump_record record;
    enum jitdump_step step = jitdump_next_record(&dump->records, &record);
    if (step != JITDUMP_END && dump->ended_at)
        checker_report(checker, RULE_AFTER_END, dump->ended_at,
                       "more records follow this close record or empty record");
    dump->ended_at = 0;
    switch (step) {
    case JITDUMP_RECORD:
        check_record(dump, &record);
        return true;
    case JITDUMP_BAD_RECORD:
        checker_report(checker, RULE_BAD_RECORD, record.offset,
                       "%u bytes are too few for a record of type %u, or its name has no NUL",
                       record.prefix.size, record.prefix.type);
        return true;
    case JITDUMP_BAD_SIZE:
        checker_report(checker, RULE_BAD_RECORD, record.offset,
                       "the record's size, %u bytes, is invalid, so later records cannot be found",
                       record.prefix.size);
        return false;
    case JITDUMP_CUT_SHORT:
        checker_report(checker, RULE_TRUNCATED, record.offset, "the file ends inside this record");
        return false;
    case JITDUMP_END:
        report_unattached(checker, dump->lines.offset, "line");
        report_unattached(checker, dump->unwinding.offset, "unwind");
    }
    return false;
}

void check_jitdump(struct checker *checker) {
    g_autoptr(CodeTable) code = code_table_new(SIZE_MAX);
    g_autoptr(CodeTable) unwind_tables = code_table_new(SIZE_MAX);
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    struct dump_check dump = {.checker = checker,
                              .records.window = &checker->window,
                              .code = code,
                              .unwind_tables = unwind_tables,
                              .indices = indices};
    g_autoptr(GError) error = NULL;
    if (!jitdump_read_header(&dump.records, &error)) {
        checker_report(checker, RULE_BAD_HEADER, 0, "%s", error->message);
        return;
    }
    check_header(&dump);
    code_table_listen(code, drop_unwind_tables, &dump);
    while (checker->report->entries <= CHECK_ENTRIES_MAX && check_next(&dump))
        continue;
}
