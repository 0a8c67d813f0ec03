/* Unwind rules, interpreters and their functions: from libperfmap or a jitdump to a lookup. */
#include <dlfcn.h>
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perfmap/base/clock.h"
#include "profile/code/find.h"
#include "profile/code/follow.h"
#include "profile/code/lookup.h"
#include "profile/formats/jitdump_reader.h"
#include "tests/published/builders.h"
#include "tests/symbolizer/naming.h"

#define CODE 0x500000000
#define ID 0x700000
#define SMALL_DISK (256 << 10)
#define THREE_CLOCK_TICKS_US 30000 /* /proc dates a fork to one */

static const struct perfmap_line lines[] = {{0, 10, "a.src"}, {8, 20, "b.src"}};
static const struct perfmap_interpreter dispatch = {
    .code = (const void *)CODE,
    .size = 256,
    .function = {PERFMAP_WORD_ON_STACK, PERFMAP_REG_FP, -24, 3},
    .position = {.place = PERFMAP_WORD_IN_REGISTER, .reg = 13},
    .flags = PERFMAP_INTERPRETER_CALL_SITE};

static struct perfmap *map;

static void open_map(const char *folder, uint32_t sinks, uint64_t disk_limit) {
    const struct perfmap_options options = {sizeof options, sinks, .dir = folder,
                                            .disk_limit = disk_limit};
    assert_int_equal(perfmap_open(&options, &map), 0);
}

static int tear_down(void **state) {
    g_clear_pointer(&map, perfmap_close);
    return remove_folder(state);
}

static struct perfmap_stats stats(void) {
    struct perfmap_stats result = {.size = sizeof result};
    assert_int_equal(perfmap_get_stats(map, &result), 0);
    return result;
}

/* As a recording reads it. */
static struct process_code *code_of(pid_t pid) {
    struct process_code *code = process_code_new(pid);
    code->reads_frames = code->reads_stacks = true;
    code->identified = process_identify(pid, &code->identity, NULL);
    process_code_search(code);
    return code;
}

/* Returns a time at which it was there. Its positions are its 16 ids. */
static uint64_t publish(const char *name, uint64_t id) {
    const struct perfmap_function function = {name, id, 16, id, lines, G_N_ELEMENTS(lines), 0};
    assert_int_equal(perfmap_publish_functions(map, &function, 1), 0);
    return monotonic_ns();
}

static const struct code_symbol *function_at(struct process_code *code, uint64_t id,
                                             uint64_t time) {
    process_code_refresh(code);
    return process_code_find(code, (struct code_query){id, time, .for_function = true}).symbol;
}

static const char *name_at(struct process_code *code, uint64_t id, uint64_t time) {
    const struct code_symbol *function = function_at(code, id, time);
    return function ? function->symbol : "";
}

static uint32_t line_at(const struct code_symbol *function, uint64_t position) {
    const char *file;
    uint32_t line = 0;
    if (code_function_line(function, position, &file, &line))
        assert_string_equal(file, line == 10 ? "a.src" : "b.src");
    return line;
}

static void ids_are_reused_moved_and_retired(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    uint64_t before = monotonic_ns(), first = publish("first", ID);
    uint64_t second = publish("second", ID + 8);
    publish("in the way", ID + 100);
    assert_int_equal(perfmap_move_function(map, ID + 8, ID + 96), 0);
    uint64_t moved = monotonic_ns();
    struct perfmap_range ids;
    char cut[4];
    assert_int_equal(perfmap_lookup_function(map, ID + 111, &ids, cut, sizeof cut), 0);
    assert_string_equal(cut, "sec");
    assert_true(ids.code == (const void *)(ID + 96) && ids.size == 16);
    assert_int_equal(perfmap_lookup_function(map, ID + 112, NULL, NULL, 0), -ENOENT);
    assert_int_equal(perfmap_lookup_function(map, ID + 96, NULL, NULL, 1), -EINVAL);
    assert_int_equal(perfmap_retire_function(map, ID + 100, 0), -ENOENT);
    assert_int_equal(perfmap_move_function(map, ID + 8, ID), -ENOENT);
    assert_int_equal(perfmap_retire_function(map, ID + 96, 0), 0);

    g_autoptr(ProcessCode) code = code_of(getpid());
    assert_string_equal(name_at(code, ID, before), "");
    assert_string_equal(name_at(code, ID + 15, first), "first");
    assert_string_equal(name_at(code, ID + 15, second), "second");
    assert_string_equal(name_at(code, ID, second), "");
    assert_string_equal(name_at(code, ID + 8, moved), "");
    assert_string_equal(name_at(code, ID + 100, moved), "second");
    assert_string_equal(name_at(code, ID + 115, moved), "");
    assert_string_equal(name_at(code, ID + 100, monotonic_ns()), "");

    const struct code_symbol *function = function_at(code, ID + 96, moved);
    assert_int_equal(line_at(function, ID + 95), 0);
    assert_int_equal(line_at(function, ID + 103), 10);
    assert_int_equal(line_at(function, ID + 104), 20);
    assert_int_equal(line_at(function, ID + 112), 0);

    process_code_forget(code, moved, FORGET_NAMES);
    assert_string_equal(name_at(code, ID, first), "");
    assert_int_equal(process_code_usage(code).retired, 1);
}

static void offsets_as_positions_stay_through_a_move(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    const struct perfmap_function function = {"f", ID, 0, 50, lines, G_N_ELEMENTS(lines), 1};
    assert_int_equal(perfmap_publish_functions(map, &function, 1), 0);
    assert_int_equal(perfmap_move_function(map, ID, ID + 1), 0);
    g_autoptr(ProcessCode) code = code_of(getpid());
    assert_string_equal(name_at(code, ID, 1), "f");
    assert_int_equal(line_at(function_at(code, ID + 1, TIME_LATEST), 58), 20);
}

static void functions_are_no_symbols_and_no_events(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL | PERFMAP_SINK_JITDUMP, 0);
    assert_int_equal(perfmap_describe_interpreter(map, &dispatch, 1), 0);
    publish("f", ID);
    assert_int_equal(stats().sequence + stats().live_symbols, 0);
    g_autoptr(ProcessCode) listed = process_code_open(getpid(), NULL);
    assert_true(process_code_update(listed, UPDATE_KNOWN_FILES, NULL));
    assert_int_equal(process_code_usage(listed).bytes, 0);
    g_autoptr(ProcessCode) recorded = code_of(getpid());
    assert_null(process_code_symbol_at(recorded, ID, TIME_LATEST));
}

static void one_invalid_item_refuses_its_batch(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    uint64_t size = stats().disk_bytes;
    const struct perfmap_line descending[] = {lines[1], lines[0]};
    const struct perfmap_function functions[] = {
        {.name = "", .id = ID},
        {.name = "no id"},
        {.name = "wraps", .id = UINT64_MAX - 1, .id_count = 2},
        {.name = "no lines", .id = ID, .line_count = 1},
        {.name = "descending", .id = ID, .lines = descending, .line_count = 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        const struct perfmap_function pair[] = {{.name = "good", .id = 1}, functions[i]};
        assert_int_equal(perfmap_publish_functions(map, pair, 2), -EINVAL);
    }
    struct perfmap_interpreter ranges[] = {dispatch, dispatch, dispatch, dispatch};
    ranges[0].size = 0;
    ranges[1].function.shift = 64;
    ranges[2].position.reg = 1000;
    ranges[3].flags = 2;
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        const struct perfmap_interpreter pair[] = {dispatch, ranges[i]};
        assert_int_equal(perfmap_describe_interpreter(map, pair, 2), -EINVAL);
    }
    assert_int_equal(perfmap_retire_function(map, 1, 0), -ENOENT);
    assert_int_equal(stats().disk_bytes, size);
}

static void assert_dispatch(const struct interpreter_range *range) {
    assert_non_null(range);
    assert_memory_equal(&range->function, &dispatch.function, sizeof range->function);
    assert_memory_equal(&range->position, &dispatch.position, sizeof range->position);
    assert_int_equal(range->flags, dispatch.flags);
}

static void a_range_is_replaced_for_all_times_or_ended_from_now_on(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    struct perfmap_interpreter ranges[] = {dispatch, dispatch};
    ranges[1].code = (const void *)(CODE + 255);
    assert_int_equal(perfmap_describe_interpreter(map, ranges, 2), 0);
    g_autoptr(ProcessCode) code = code_of(getpid());
    assert_null(process_code_interpreter_at(code, CODE));
    assert_null(process_code_interpreter_at(code, CODE + 511));
    assert_dispatch(process_code_interpreter_at(code, CODE + 510));
    assert_true(process_code_interpreter_at(code, CODE + 255)->ended == TIME_NEVER);

    uint64_t before = monotonic_ns();
    ranges[0].function.place = PERFMAP_WORD_NONE;
    assert_int_equal(perfmap_describe_interpreter(map, ranges, 1), 0);
    process_code_refresh(code);
    assert_in_range(process_code_interpreter_at(code, CODE + 255)->ended, before, monotonic_ns());
}

static void a_late_journal_begins_with_what_holds(void **state) {
    open_map(*state, PERFMAP_SINKS_NONE, 0);
    assert_int_equal(perfmap_describe_interpreter(map, &dispatch, 1), 0);
    for (uint64_t i = 0; i < 2000; i++)
        publish("one of many", ID + 16 * i);
    uint64_t early = publish("replaces one", ID);
    assert_int_equal(perfmap_move_function(map, ID + 16, ID - 16), 0);
    assert_int_equal(perfmap_enable_sinks(map, PERFMAP_SINK_JOURNAL), 0);
    g_autoptr(ProcessCode) code = code_of(getpid());
    assert_dispatch(process_code_interpreter_at(code, CODE));
    assert_string_equal(name_at(code, ID, early), "replaces one");
    assert_int_equal(line_at(function_at(code, ID - 16, TIME_LATEST), ID - 8), 20);
    assert_int_equal(process_code_usage(code).live, 2000);
}

static void move_until_history_drops(uint64_t drops) {
    publish("moves", ID + 1000);
    for (uint64_t i = 0; stats().history_drops < drops; i++) {
        assert_in_range(i, 0, 100000);
        assert_int_equal(perfmap_move_function(map, ID + 1000 + i, ID + 1001 + i), 0);
        assert_in_range(stats().disk_bytes, 0, SMALL_DISK);
    }
}

static void at_the_disk_limit_a_missed_file_leaves_no_old_name(void **state) {
    skip_under_qemu("has no openat2");
    open_map(*state, PERFMAP_SINK_JOURNAL, SMALL_DISK);
    struct perfmap_interpreter ranges[] = {dispatch, dispatch};
    ranges[1].code = (const void *)(CODE + 256);
    assert_int_equal(perfmap_describe_interpreter(map, ranges, 2), 0);
    publish("stays", ID + 16);
    uint64_t early = publish("early", ID);
    g_autoptr(ProcessCode) code = code_of(getpid());
    move_until_history_drops(1);
    assert_string_equal(name_at(code, ID, monotonic_ns()), "early");
    assert_int_equal(process_code_usage(code).live, 3);

    move_until_history_drops(2);
    uint64_t missed = publish("missed", ID);
    ranges[1].function.place = PERFMAP_WORD_NONE;
    assert_int_equal(perfmap_describe_interpreter(map, &ranges[1], 1), 0);
    move_until_history_drops(3);
    assert_int_equal(perfmap_retire_function(map, ID, 0), 0);
    move_until_history_drops(4);
    assert_string_equal(name_at(code, ID, early), "early");
    assert_string_equal(name_at(code, ID, missed), "");
    assert_string_equal(name_at(code, ID + 16, missed), "stays");
    assert_true(process_code_interpreter_at(code, CODE)->ended == TIME_NEVER);
    assert_in_range(process_code_interpreter_at(code, CODE + 256)->ended, early, missed);
}

static void instructions_are_read_from_whichever_file_is_the_journal(void **state) {
    skip_under_qemu("has no openat2");
    open_map(*state, PERFMAP_SINK_JOURNAL, SMALL_DISK);
    static const uint8_t bytes[] = "not really instructions";
    const struct perfmap_symbol symbol = {
        .name = "f", .code = bytes, .size = sizeof bytes, .flags = PERFMAP_JOURNAL_INSTRUCTIONS};
    assert_int_equal(perfmap_publish_batch(map, &symbol, 1), 0);
    g_autoptr(ProcessCode) code = code_of(getpid());
    for (int drops = 0; drops < 2; drops++) {
        move_until_history_drops(drops);
        process_code_refresh(code);
        uint64_t now = monotonic_ns();
        struct code_match match =
            process_code_find(code, (struct code_query){(uintptr_t)bytes, .time = now});
        g_autoptr(GBytes) found = code_match_instructions(&match, now);
        assert_non_null(found);
        assert_memory_equal(g_bytes_get_data(found, NULL), bytes, sizeof bytes);
    }
}

static void assert_inherits(const char *folder, bool child_syncs) {
    open_map(folder, PERFMAP_SINK_JOURNAL, 0);
    assert_int_equal(perfmap_describe_interpreter(map, &dispatch, 1), 0);
    publish("inherited", ID);
    int lifeline[2], ready[2];
    assert_int_equal(pipe(lifeline) | pipe(ready), 0);
    pid_t child = fork(), unused;
    if (child == 0) {
        if (child_syncs)
            perfmap_sync(map);
        close(lifeline[1]);
        close(ready[1]);
        _exit((int)read(lifeline[0], &unused, 1));
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &unused, 1), 0);
    g_usleep(THREE_CLOCK_TICKS_US);
    uint64_t later = publish("the parent's", ID);
    g_autoptr(ProcessCode) code = code_of(child);
    close(ready[0]);
    close(lifeline[0]);
    close(lifeline[1]);
    waitpid(child, NULL, 0);
    assert_int_equal(process_code_newest(code, CODE_FORMAT_JOURNAL)->inherited, !child_syncs);
    assert_dispatch(process_code_interpreter_at(code, CODE));
    assert_string_equal(name_at(code, ID, later), "inherited");
}

static void a_child_inherits_through_its_parents_journal(void **state) {
    assert_inherits(*state, false);
}

static void a_child_inherits_through_its_own_journal(void **state) {
    assert_inherits(*state, true);
}

/* ---- Unwind rules ---- */

static const struct perfmap_frame_step steps[] = {{1, PERFMAP_FRAME_ADDRESS, 3, 16},
                                                  {71, PERFMAP_FRAME_MOVED, 3, 5},
                                                  {371, PERFMAP_FRAME_LOST, 3, 0}};
/* The same in DWARF. */
static const uint8_t program[] = {0x41, 0x0c, 3, 16, 0x02, 70, 0x09, 3, 5, 0x03, 44, 1, 0x07, 3};

static void publish_code(uintptr_t address, size_t step_count) {
    const struct perfmap_details details = {sizeof details, lines, G_N_ELEMENTS(lines),
                                            .frame = steps, .frame_step_count = step_count};
    const struct perfmap_symbol symbol = {.name = "compiled",
                                          .code = (const void *)address,
                                          .size = 500,
                                          .flags = PERFMAP_UNWIND_FOR_TOOLS,
                                          .details = &details};
    assert_int_equal(perfmap_publish_batch(map, &symbol, 1), 0);
}

static bool rules_at(struct process_code *code, uint64_t address, uint64_t time,
                     struct unwind_rules *rules) {
    struct code_match match = process_code_find(
        code, (struct code_query){address, time, .without_perf_map = true, .may_wait = false});
    assert_non_null(match.symbol);
    return code_match_unwind_rules(&match, rules);
}

static void rules_for_tools_load_no_libgcc(void **state) {
    if (dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_NOLOAD))
        skip_because("this build links libgcc");
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    publish_code(CODE, 1);
    assert_null(dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_NOLOAD));
}

static void assert_timed_rules(const char *folder, uint32_t sink) {
    open_map(folder, sink, 0);
    publish_code(CODE, G_N_ELEMENTS(steps));
    uint64_t first = monotonic_ns();
    publish_code(CODE, 1);
    uint64_t second = monotonic_ns();
    assert_int_equal(perfmap_publish(map, "bare", (const void *)CODE, 500), 0);

    g_autoptr(ProcessCode) code = code_of(getpid());
    struct unwind_rules rules;
    assert_true(rules_at(code, CODE, first, &rules));
    assert_int_equal(rules.return_register, PERFMAP_REG_RETURN);
    assert_int_equal(rules.data_alignment, -8);
    assert_int_equal(rules.initial[1], PERFMAP_REG_SP);
    assert_in_range(rules.program_size, sizeof program, sizeof program + 7);
    assert_memory_equal(rules.program, program, sizeof program);
    assert_true(rules_at(code, CODE, second, &rules));
    assert_in_range(rules.program_size, 4, 4 + 7);
    assert_false(rules_at(code, CODE, TIME_LATEST, &rules));
}

static void a_journal_has_the_rules_of_each_time(void **state) {
    assert_timed_rules(*state, PERFMAP_SINK_JOURNAL);
}

static void a_jitdump_has_the_rules_of_each_time(void **state) {
    assert_timed_rules(*state, PERFMAP_SINK_JITDUMP);
}

static void the_journal_has_what_the_jitdump_left_out(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL | PERFMAP_SINK_JITDUMP, 0);
    publish_code(CODE + 500, 1);
    publish_code(CODE, 1);
    assert_int_equal(stats().unwind_left_out, 1);
    g_autoptr(ProcessCode) code = code_of(getpid());
    struct unwind_rules rules;
    assert_true(rules_at(code, CODE, TIME_LATEST, &rules));
}

static void without_times_one_name_with_two_frames_has_no_rules(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    publish_code(CODE, 1);
    publish_code(CODE, 2);
    publish_code(CODE + 1000, 1);
    publish_code(CODE + 1000, 1);
    g_autoptr(ProcessCode) code = code_of(getpid());
    const struct recording_clock clock = {.kind = SAMPLE_CLOCK_OTHER};
    code->clock = &clock;
    struct unwind_rules rules;
    assert_false(rules_at(code, CODE, 1, &rules));
    assert_true(rules_at(code, CODE + 1000, 1, &rules));
}

static GByteArray *eh_frame_new(void) {
    static const uint8_t cie[] = {20, 0,    0,  0, 0,    0,    0, 0, 1,    'z', 'R', 0,
                                  1,  0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1,   0,   0};
    return g_byte_array_append(g_byte_array_new(), cie, sizeof cie);
}

/* `start` counts from the section's first byte. The frame takes `frame_size` bytes. */
static void add_fde(GByteArray *frames, int32_t start, uint32_t size, uint8_t frame_size) {
    const uint32_t words[] = {16, frames->len + 4, (uint32_t)start - frames->len - 8, size,
                              0x0e00 | (uint32_t)frame_size << 16};
    g_byte_array_append(frames, (const uint8_t *)words, sizeof words);
}

/* Frees the tables. */
static void dump_unwinding(GByteArray *dump, GByteArray *tables, size_t header_size) {
    const struct {
        struct jitdump_prefix prefix;
        struct jitdump_unwinding_info info;
    } head = {{JITDUMP_UNWINDING_INFO, sizeof head + tables->len, 1},
              {tables->len, header_size, tables->len}};
    g_byte_array_append(dump, (const uint8_t *)&head, sizeof head);
    g_byte_array_append(dump, tables->data, tables->len);
    g_byte_array_unref(tables);
}

static void dump_with_header_last(GByteArray *dump, GByteArray *frames) {
    static const uint8_t header[20] = {1, 0x1b, 0x03, 0x3b};
    dump_unwinding(dump, g_byte_array_append(frames, header, sizeof header), sizeof header);
}

static void dump_one_function(GByteArray *dump, int32_t start, uint32_t size, uint8_t frame_size) {
    GByteArray *frames = eh_frame_new();
    add_fde(frames, start, size, frame_size);
    dump_with_header_last(dump, frames);
}

static void other_producers_lay_out_their_rules_in_their_own_ways(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) dump = dump_new();
    dump_one_function(dump, -104, 97, 16);
    dump_load(dump, 1, CODE, 100, "16: behind the code");
    dump_load(dump, 1, CODE + 0x1000, 100, "0: the record is used up");
    dump_one_function(dump, -48, 100, 24);
    dump_load(dump, 1, CODE + 0x2000, 100, "24: a constant for an address");
    dump_move(dump, 2, CODE + 0x2000, CODE + 0x3000, 100);
    dump_one_function(dump, -200, 100, 16);
    dump_load(dump, 1, CODE + 0x4000, 200, "0: only a part is described");
    dump_with_header_last(dump, g_byte_array_new());
    dump_load(dump, 1, CODE + 0x5000, 100, "0: a header alone");

    GByteArray *frames = eh_frame_new();
    add_fde(frames, -0x1000, 100, 40);
    add_fde(frames, -0x3000, 100, 32);
    const uint32_t header[] = {0xffff0c01, (uint32_t)(CODE + 0x9000), CODE >> 32};
    g_byte_array_prepend(frames, (const uint8_t *)header, sizeof header);
    dump_unwinding(dump, frames, sizeof header);
    dump_load(dump, 1, CODE + 0x6000, 100, "32: the first of an object");
    dump_load(dump, 1, CODE + 0x7000, 100, "0: one without an FDE");
    dump_load(dump, 1, CODE + 0x8000, 100, "40: the last of the object");

    g_autoptr(CodeTable) table = code_table_new(SIZE_MAX);
    g_autoptr(CodeReader) reader =
        code_reader_new(CODE_FORMAT_JITDUMP, file_with(dump->data, dump->len), table);
    reader->reads_stacks = true;
    assert_true(code_reader_finish(reader, NULL));
    assert_int_equal(code_table_usage(table).live, 8);
    for (const struct code_symbol *symbol = code_table_next(table, 0); symbol;
         symbol = code_table_next(table, symbol->span.address + 1)) {
        struct unwind_rules rules;
        assert_int_equal(jitdump_unwind_rules(symbol, &rules) ? rules.program[1] : 0,
                         strtol(symbol->symbol, NULL, 10));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(ids_are_reused_moved_and_retired),
        TEST(offsets_as_positions_stay_through_a_move),
        TEST(functions_are_no_symbols_and_no_events),
        TEST(one_invalid_item_refuses_its_batch),
        TEST(a_range_is_replaced_for_all_times_or_ended_from_now_on),
        TEST(a_late_journal_begins_with_what_holds),
        TEST(at_the_disk_limit_a_missed_file_leaves_no_old_name),
        TEST(instructions_are_read_from_whichever_file_is_the_journal),
        TEST(a_child_inherits_through_its_parents_journal),
        TEST(a_child_inherits_through_its_own_journal),
        TEST(rules_for_tools_load_no_libgcc),
        TEST(a_journal_has_the_rules_of_each_time),
        TEST(a_jitdump_has_the_rules_of_each_time),
        TEST(the_journal_has_what_the_jitdump_left_out),
        TEST(without_times_one_name_with_two_frames_has_no_rules),
        TEST(other_producers_lay_out_their_rules_in_their_own_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
