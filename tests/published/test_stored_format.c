/* Journals outlive the release that wrote them. The files are version 1 as it lies on users'
 * disks: never write them again, and add another beside them for a new record or version. */
#include <fcntl.h>
#include <stubscope/perfmap.h>

#include "profile/formats/journal_detail.h"
#include "profile/formats/journal_interpreters.h"
#include "profile/formats/journal_reader.h"
#include "tests/support/unit.h"

#define IMAGE_ADDRESS 0x7f0000000000
#define STUB (IMAGE_ADDRESS + 0x1000)
#define METHOD 0x500000
#define MOVED_ID 0x800000

static void assert_header(const struct perfmap_journal_header *header) {
    assert_int_equal(header->id, 0x0123456789abcdef);
    assert_int_equal(header->parent_id, 0xfedcba9876543210);
    assert_int_equal(header->pid, 4242);
    assert_int_equal(header->exec_id, 7);
    assert_int_equal(header->pid_namespace, 4026531836);
    assert_int_equal(header->start_ticks, 31337);
    assert_int_equal(header->opened_ns, 900);
    assert_int_equal(header->opened_realtime_ns, 1700000000000000000);
    assert_int_equal(header->snapshot_sequence, 5);
    assert_int_equal(header->snapshot_ns, 1500);
    assert_int_equal(header->machine, 62);
    assert_string_equal(header->boot_id, "00000000-1111-2222-3333-444444444444");
    assert_string_equal(header->command, "runtime");
}

static void assert_stub(const struct code_reader *reader, const struct code_symbol *stub) {
    assert_string_equal(stub->symbol, "StubRoutines::copy+1");
    assert_string_equal(code_symbol_name(stub), "copy+1");
    assert_memory_equal(&stub->span, (&(struct span){STUB, 48, 1000, TIME_NEVER}),
                        sizeof stub->span);
    assert_int_equal(stub->index, 3);
    assert_int_equal(stub->kind, PERFMAP_KIND_STUB);
    assert_int_equal(stub->flags, PERFMAP_RETURN_PROBE_SAFE);
    struct probe_point point;
    assert_true(journal_probe_point(reader, stub, &point));
    assert_string_equal(point.image->name, "stubscope-4242-0123456789abcdef-1.elf");
    assert_string_equal(point.symbol, "StubRoutines::copy_1");
    assert_int_equal(point.offset, 0x1000);
}

static void assert_method(const struct code_symbol *method) {
    assert_string_equal(method->symbol, "outer");
    assert_memory_equal(&method->span, (&(struct span){METHOD, 64, 2000, 3000}),
                        sizeof method->span);
    struct source_frame frames[JOURNAL_FRAMES_MAX];
    assert_int_equal(journal_frames_at(method, METHOD + 7, frames), 1);
    assert_int_equal(journal_frames_at(method, METHOD + 8, frames), 2);
    assert_int_equal(journal_frames_at(method, METHOD + 16, frames), 3);
    assert_string_equal(frames[0].name, "inner");
    assert_string_equal(frames[1].name, "middle");
    assert_int_equal(journal_frames_at(method, METHOD + 24, frames), 2);
    assert_int_equal(journal_frames_at(method, METHOD + 40, frames), 1);
}

static void version_1_is_read(G_GNUC_UNUSED void **state) {
    g_autoptr(CodeTable) table = code_table_new(SIZE_MAX);
    g_autoptr(CodeReader) reader = code_reader_new(
        CODE_FORMAT_JOURNAL, open(SEEDS "/journal/version-1.journal", O_RDONLY), table);
    reader->reads_frames = true;
    assert_true(code_reader_finish(reader, NULL));
    assert_header(&reader->journal.header);
    assert_stub(reader, code_table_find(table, STUB, TIME_LATEST));
    assert_method(code_table_find(table, METHOD, 2500));
    assert_string_equal(code_table_find(table, METHOD, 3500)->symbol, "any\n\xff bytes");
    assert_int_equal(code_table_find(table, METHOD, 3500)->kind, PERFMAP_KIND_INTERPRETER);
    assert_int_equal(reader->progress.sequence, 8);
    assert_int_equal(reader->progress.skipped, 0);
    assert_int_equal(reader->journal.end, JOURNAL_CLOSED);
}

static void assert_rules(const struct code_symbol *method) {
    struct unwind_rules rules;
    assert_true(journal_unwind_rules(method, &rules));
    assert_int_equal(rules.code_alignment, 1);
    assert_int_equal(rules.data_alignment, -8);
    assert_int_equal(rules.return_register, 16);
    assert_true(rules.signal_frame);
    assert_int_equal(rules.initial_size, 5);
    assert_int_equal(rules.program_size, 3);
    assert_memory_equal(rules.initial, "\x0c\x07\x08\x90\x01", 5);
    assert_memory_equal(rules.program, "\x41\x0e\x10", 3);
}

static void assert_range(const struct interpreter_range *range) {
    const struct perfmap_word function = {PERFMAP_WORD_ON_STACK, 6, -24, 3};
    const struct perfmap_word position = {PERFMAP_WORD_IN_REGISTER, 13, 0, 0};
    assert_int_equal(range->span.size, 32);
    assert_int_equal(range->ended, 2500);
    assert_int_equal(range->flags, PERFMAP_INTERPRETER_CALL_SITE);
    assert_memory_equal(&range->function, &function, sizeof function);
    assert_memory_equal(&range->position, &position, sizeof position);
}

static void assert_moved_function(const struct code_symbol *function) {
    assert_string_equal(function->symbol, "parse");
    assert_memory_equal(&function->span, (&(struct span){MOVED_ID, 16, 2300, 2400}),
                        sizeof function->span);
    const char *file;
    uint32_t line;
    assert_true(code_function_line(function, MOVED_ID + 8, &file, &line));
    assert_string_equal(file, "a.src");
    assert_int_equal(line, 20);
}

static void version_1_with_frames_is_read(G_GNUC_UNUSED void **state) {
    g_autoptr(CodeTable) table = code_table_new(SIZE_MAX);
    g_autoptr(CodeTable) functions = code_table_new(SIZE_MAX);
    g_autoptr(CodeReader) reader = code_reader_new(
        CODE_FORMAT_JOURNAL, open(SEEDS "/journal/version-1-frames.journal", O_RDONLY), table);
    reader->reads_stacks = true;
    reader->functions = functions;
    assert_true(code_reader_finish(reader, NULL));
    assert_rules(code_table_find(table, METHOD, TIME_LATEST));
    assert_range(
        (struct interpreter_range *)timeline_overlap(&reader->journal.interpreters, METHOD, 1));
    assert_moved_function(code_table_find(functions, MOVED_ID, 2300));
    assert_int_equal(reader->progress.sequence, 6);
    assert_int_equal(reader->progress.skipped, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(version_1_is_read),
                                       cmocka_unit_test(version_1_with_frames_is_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
