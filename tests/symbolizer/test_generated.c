/* Generated code of a process that has exited, from files built here. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "profile/code/lookup.h"
#include "profile/process/threads.h"
#include "tests/published/builders.h"
#include "tests/symbolizer/naming.h"

#define ABOVE_ALL_PIDS 5000000
#define EVENT(sequence, time, address) ((struct journal_event){sequence, time, address})

static pid_t pid;
static char map_path[64];

static int tear_down(void **state) {
    remove(map_path);
    return remove_folder(state);
}

static void map_memory(struct naming *naming, uint64_t time, const char *path) {
    apply_map(naming, pid, time, 0x1000, path);
}

static struct naming *begin(struct recording_info options) {
    struct naming *naming = naming_new(options);
    map_memory(naming, 1, "//anon");
    return naming;
}

static void write_map(const char *text) {
    FILE *file = fopen(map_path, "we");
    assert_true(fputs(text, file) >= 0);
    fclose(file);
}

static struct file_name name_for(const GByteArray *bytes) {
    bool is_journal = memcmp(bytes->data, PERFMAP_JOURNAL_MAGIC, 8) == 0;
    struct file_name name = {is_journal ? FILE_JOURNAL : FILE_JITDUMP, .pid = pid};
    name.id = is_journal ? ((const struct perfmap_journal_header *)bytes->data)->id : 0;
    return name;
}

/* In place, if the file is there. */
static void write_file(const char *folder, const GByteArray *bytes) {
    g_autofree char *path = file_path(folder, name_for(bytes));
    FILE *file = fopen(path, "we");
    assert_int_equal(fwrite(bytes->data, bytes->len, 1, file), 1);
    fclose(file);
}

/* Takes the place of an earlier file of the name, as at the disk limit. */
static void publish(struct naming *naming, const char *folder, const GByteArray *bytes) {
    g_autofree char *path = file_path(folder, name_for(bytes));
    remove(path);
    write_file(folder, bytes);
    apply_map(naming, pid, 2, 0x9000, path);
}

static void assert_warned(struct naming *naming, const char *ending) {
    g_autoptr(GPtrArray) warnings = process_table_take_damage(naming->processes);
    assert_int_equal(warnings->len, 1);
    assert_string_equal(strstr(warnings->pdata[0], ": ") + 2, ending);
}

#define AT(time, address) locate(naming, pid, time, address)

static void conflicting_map_entries_are_ambiguous(G_GNUC_UNUSED void **state) {
    write_map("1000 100 A\n1040 40 B\n1200 10 same\n1200 20 same\n");
    g_autoptr(Naming) naming = begin(SAVED);
    assert_named(AT(5, 0x1000), "A");
    assert_location(AT(5, 0x1040), "[ambiguous: A | B]", CAUSE_MAP_CONFLICT);
    assert_int_equal(kind_of(naming, AT(5, 0x107f)->frames), FRAME_AMBIGUOUS);
    assert_named(AT(5, 0x1080), "A");
    assert_named(AT(5, 0x1200), "same");
    assert_unknown(AT(5, 0x1100), CAUSE_NOT_IN_PUBLISHED);
    assert_unknown(AT(5, 0x5000), CAUSE_NOT_MAPPED);
}

static void a_line_behind_a_withdrawn_one_is_ambiguous(G_GNUC_UNUSED void **state) {
    write_map("1000 10 before\n0000 01 withdrawn\n1100 10 behind\n");
    g_autoptr(Naming) naming = begin(SAVED);
    assert_named(AT(5, 0x1000), "before");
    assert_location(AT(5, 0x1100), "[ambiguous: behind | retired code]", CAUSE_MAP_CONFLICT);
}

static void a_map_names_a_memfd_in_each_runtimes_spelling(G_GNUC_UNUSED void **state) {
    write_map(
        "1000 10 Lpkg/A;::run\n1010 10 LA;::run->LB;::get\n1020 10 _ZN4llvm3jitEv\n1030 8 cu");
    g_autoptr(Naming) naming = begin(SAVED);
    map_memory(naming, 2, "/memfd:doublemapper (deleted)");
    assert_named(AT(5, 0x1000), "Lpkg/A;::run");
    assert_named(AT(5, 0x1010), "LA;::run > LB;::get");
    assert_int_equal(kind_of(naming, AT(5, 0x1010)->frames), FRAME_INLINED);
    assert_named(AT(5, 0x1020), "llvm::jit()");
    assert_warned(naming, "the last line has no newline, so its name may be cut short");
}

static GByteArray *dump_with_reuse(void) {
    GByteArray *dump = dump_new();
    dump_load(dump, 10, 0x1000, 16, "A");
    dump_load(dump, 10, 0x1100, 16, "alone");
    dump_load(dump, 20, 0x1000, 16, "B");
    return dump;
}

static void files_of_another_process_with_the_pid_are_refused(void **state) {
    write_map("1000 100 A\n");
    g_autoptr(GByteArray) dump = dump_with_reuse();
    for (int64_t shift = -100; shift <= 100; shift += 200) {
        int64_t then = time(NULL) + shift;
        g_autoptr(Naming) naming =
            naming_new((struct recording_info){.clock = {.began = then, .ended = then + 1}});
        apply_event(naming, TASK_EXEC, pid, 1);
        map_memory(naming, 2, "//anon");
        publish(naming, *state, dump);
        apply_event(naming, TASK_EXIT, pid, 90);
        assert_unknown(AT(15, 0x1000), CAUSE_STALE_MAP);
    }
}

static void a_dump_settles_what_the_map_cannot(void **state) {
    write_map("1000 10 A\n1100 10 alone\n1000 10 B\n");
    g_autoptr(Naming) naming = begin(SAVED);
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(naming, *state, dump);
    map_memory(naming, 15, "//anon"); /* an mprotect, which hides injected code from perf */
    assert_unknown(AT(9, 0x1000), CAUSE_NOT_IN_PUBLISHED);
    assert_named(AT(19, 0x1000), "A");
    assert_named(AT(20, 0x1000), "B");
    assert_named(AT(99, 0x1000), "B");
}

static void on_another_clock_reuse_is_ambiguous(void **state) {
    g_autoptr(Naming) naming = begin(ON_OTHER_CLOCK);
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(naming, *state, dump);
    assert_location(AT(15, 0x1000), "[ambiguous: A | B]", CAUSE_OTHER_CLOCK);
    assert_named(AT(5, 0x1100), "alone");
}

static size_t instructions_at(struct naming *naming, uint64_t time, uint64_t address) {
    uint8_t bytes[4];
    struct process_code *code = process_table_find(naming->processes, pid, time)->code;
    return process_code_read_instructions(code, address, time, bytes, sizeof bytes);
}

static void the_unwinder_gets_no_instructions_that_may_be_other_code(void **state) {
    g_autoptr(GByteArray) dump = dump_with_reuse();
    g_autoptr(Naming) timed = begin(SAVED);
    publish(timed, *state, dump);
    assert_int_equal(instructions_at(timed, 15, 0x1000), 4);
    g_autoptr(Naming) untimed = begin(ON_OTHER_CLOCK);
    publish(untimed, *state, dump);
    assert_int_equal(instructions_at(untimed, 15, 0x1000), 0);
    assert_int_equal(instructions_at(untimed, 15, 0x1100), 4);
}

static void the_map_goes_on_where_a_dump_was_cut(void **state) {
    write_map("1000 10 A\n1100 10 alone\n1000 10 B\n1200 10 new\n");
    g_autoptr(Naming) naming = begin(SAVED);
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(naming, *state, g_byte_array_set_size(dump, dump->len - 1));
    assert_named(AT(10, 0x1000), "A");
    assert_location(AT(30, 0x1000), "[ambiguous: A | B]", CAUSE_DUMP_CUT_SHORT);
    assert_named(AT(30, 0x1100), "alone");
    assert_named(AT(30, 0x1200), "new");
    assert_warned(naming, "the file ends inside the record at offset 192");
}

static void no_name_outlives_damage(void **state) {
    g_autoptr(Naming) naming = begin(SAVED);
    g_autoptr(GByteArray) journal = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(journal, EVENT(1, 10, 0x1000), 16, "A");
    journal_load(journal, EVENT(2, 20, 0x1100), 16, "other");
    append_damage(journal);
    journal_load(journal, EVENT(4, 30, 0x1000), 16, "B");
    publish(naming, *state, journal);
    assert_named(AT(15, 0x1000), "A");
    assert_unknown(AT(35, 0x1000), CAUSE_PUBLISHED_DAMAGED);
    assert_warned(naming, "the record at offset 296 gives its size as 4 bytes");
}

static void no_name_reaches_into_a_version_that_was_missed(void **state) {
    g_autoptr(Naming) naming = begin(LIVE);
    g_autoptr(GByteArray) dump = dump_with_reuse();
    g_autoptr(GByteArray) first = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(first, EVENT(1, 20, 0x1000), 16, "B");
    journal_finish(first, 30, PERFMAP_JOURNAL_END_REPLACED);
    publish(naming, *state, first);
    publish(naming, *state, dump);

    g_autoptr(GByteArray) later_dump = dump_new();
    g_autoptr(GByteArray) third = journal_new(
        (struct perfmap_journal_header){.id = 1, .snapshot_sequence = 9, .snapshot_ns = 60});
    journal_load(third, EVENT(9, 55, 0x1200), 16, "Z");
    dump_load(later_dump, 55, 0x1200, 16, "Z");
    publish(naming, *state, third);
    publish(naming, *state, later_dump);
    assert_named(AT(25, 0x1000), "B");
    assert_unknown(AT(45, 0x1000), CAUSE_HISTORY_DROPPED);
    assert_named(AT(57, 0x1200), "Z");
}

static void the_names_of_every_replaced_version_stay(void **state) {
    g_autoptr(Naming) naming = begin(LIVE);
    const uint64_t last = 1000;
    for (uint64_t time = 10; time <= last; time++) {
        g_autoptr(GByteArray) dump = dump_new();
        dump_load(dump, time, 0x1000, 16, time == last ? "last" : "earlier");
        publish(naming, *state, dump);
    }
    assert_named(AT(10, 0x1000), "earlier");
    assert_named(AT(last - 1, 0x1000), "earlier");
    assert_named(AT(last + 1, 0x1000), "last");
}

static void of_two_journals_the_later_load_counts(void **state) {
    g_autoptr(GByteArray) one = journal_new((struct perfmap_journal_header){.id = 1});
    g_autoptr(GByteArray) other = journal_new((struct perfmap_journal_header){.id = 2});
    journal_load(one, EVENT(1, 10, 0x1000), 16, "A");
    journal_load(other, EVENT(1, 20, 0x1000), 16, "B");
    journal_load(one, EVENT(2, 30, 0x1100), 16, "D");
    journal_load(other, EVENT(2, 25, 0x1100), 16, "C");
    g_autoptr(Naming) naming = begin(SAVED);
    g_autoptr(Naming) untimed = begin(ON_OTHER_CLOCK);
    publish(naming, *state, one);
    publish(naming, *state, other);
    publish(untimed, *state, one);
    publish(untimed, *state, other);
    assert_named(AT(15, 0x1000), "A");
    assert_named(AT(25, 0x1000), "B");
    assert_named(AT(27, 0x1100), "C");
    assert_named(AT(35, 0x1100), "D");
    const struct location *both = locate(untimed, pid, 15, 0x1000);
    assert_string_equal(spelled(untimed, both), "[ambiguous: A | B]");
    assert_int_equal(both->cause, CAUSE_OTHER_CLOCK);
}

static void no_name_outlives_a_journal_that_is_left_out(void **state) {
    g_autoptr(Naming) naming = begin(SAVED);
    for (uint64_t id = 1; id <= CODE_SOURCES_MAX + 1; id++) {
        g_autoptr(GByteArray) journal = journal_new((struct perfmap_journal_header){.id = id});
        journal_load(journal, EVENT(1, id * 10 + 1, 0x1000), 16,
                     id > CODE_SOURCES_MAX ? "left out" : "read");
        write_file(*state, journal);
        g_autofree char *path = file_path(*state, name_for(journal));
        apply_map(naming, pid, id * 10, 0x9000, path);
    }
    assert_named(AT(CODE_SOURCES_MAX * 10 + 5, 0x1000), "read");
    assert_unknown(AT(CODE_SOURCES_MAX * 10 + 15, 0x1000), CAUSE_TOO_MANY_FILES);
}

static void a_child_keeps_the_code_of_its_fork_until_it_execs(void **state) {
    g_autoptr(Naming) naming = begin(SAVED);
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(naming, *state, dump);
    pid_t child = pid + ABOVE_ALL_PIDS;
    apply_fork(naming, pid, child, 15);
    apply_event(naming, TASK_EXEC, child, 40);
    assert_named(locate(naming, child, 30, 0x1000), "A");
    assert_unknown(locate(naming, child, 50, 0x1000), CAUSE_NOT_MAPPED);
}

static void a_map_may_be_that_of_the_program_after_an_exec(G_GNUC_UNUSED void **state) {
    write_map("1000 10 new\n3000 10 old\n");
    g_autoptr(Naming) naming = begin(SAVED);
    apply_map(naming, pid, 1, 0x3000, "//anon");
    apply_event(naming, TASK_EXEC, pid, 10);
    map_memory(naming, 11, "//anon");
    assert_location(AT(5, 0x1000), "[ambiguous: new | retired code]", CAUSE_MAP_CONFLICT);
    assert_named(AT(5, 0x3000), "old");
    assert_named(AT(15, 0x1000), "new");
}

/* As a session does before each batch of samples. */
static void look_again(struct naming *naming, enum patience patience) {
    process_table_refresh(naming->processes);
    symbolizer_begin(naming->symbolizer, naming->profile, patience);
}

static void a_name_waits_while_a_buffered_dump_may_change_it(void **state) {
    g_autoptr(Naming) naming = begin(LIVE);
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(naming, *state, dump);
    look_again(naming, NAME_IF_FINAL);
    assert_named(AT(15, 0x1000), "A");
    assert_null(AT(35, 0x1000));

    dump_load(dump, 30, 0x1000, 16, "C");
    dump_load(dump, 40, 0x1200, 16, "D");
    write_file(*state, dump);
    look_again(naming, NAME_IF_FINAL);
    assert_named(AT(35, 0x1000), "C");
    assert_null(AT(45, 0x1200));
    look_again(naming, NAME_NOW);
    assert_named(AT(45, 0x1200), "D");
}

static void a_map_names_nothing_before_its_process_has_ended(G_GNUC_UNUSED void **state) {
    g_autoptr(Naming) naming = naming_new(LIVE);
    uint64_t began = clock_now_ns();
    apply_event(naming, TASK_EXEC, pid, began);
    map_memory(naming, began, "//anon");
    write_map("1000 10 A\n");
    look_again(naming, NAME_IF_FINAL);
    assert_null(AT(began, 0x1000));
    apply_event(naming, TASK_EXIT, pid, clock_now_ns());
    remove(map_path);
    look_again(naming, NAME_IF_FINAL);
    assert_named(AT(began, 0x1000), "A");
}

static void eviction_spares_what_a_child_or_a_waiting_sample_needs(void **state) {
    g_autoptr(Naming) naming = naming_new(SAVED);
    g_autoptr(GByteArray) dump = dump_with_reuse();
    pid_t child = pid + ABOVE_ALL_PIDS;
    apply_event(naming, TASK_EXEC, pid, 1);
    map_memory(naming, 1, "//anon");
    publish(naming, *state, dump);
    apply_fork(naming, pid, child, 15);
    apply_event(naming, TASK_EXIT, pid, 30);
    assert_named(AT(25, 0x1000), "B");
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);
    process_table_evict(naming->processes, 40, waiting);
    look_again(naming, NAME_NOW);
    assert_named(locate(naming, child, 45, 0x1000), "A");

    apply_event(naming, TASK_EXIT, child, 50);
    g_hash_table_add(waiting, GINT_TO_POINTER(child));
    process_table_evict(naming->processes, 60, waiting);
    look_again(naming, NAME_NOW);
    assert_named(locate(naming, child, 45, 0x1000), "A");
    assert_string_equal(threads_name_at(process_table_threads(naming->processes), child, 45),
                        "name");

    g_hash_table_remove_all(waiting);
    process_table_evict(naming->processes, 60, waiting);
    assert_null(process_table_find(naming->processes, pid, 25));
    assert_null(process_table_find(naming->processes, child, 45));
    assert_null(threads_name_at(process_table_threads(naming->processes), child, 45));
}

static void an_evicted_name_does_not_come_back_from_the_map(void **state) {
    write_map("1000 100 old\n1000 10 new\n1200 10 foreign\n");
    g_autoptr(Naming) naming = begin(LIVE);
    g_autoptr(GByteArray) journal = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(journal, EVENT(1, 10, 0x1000), 0x100, "old");
    journal_retire(journal, EVENT(2, 15, 0x1000));
    journal_load(journal, EVENT(3, 20, 0x1000), 0x10, "new");
    publish(naming, *state, journal);
    assert_unknown(AT(25, 0x1080), CAUSE_NOT_IN_PUBLISHED);
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);
    process_table_evict(naming->processes, 30, waiting);
    look_again(naming, NAME_NOW);
    assert_unknown(AT(35, 0x1080), CAUSE_NOT_IN_PUBLISHED);
    assert_named(AT(35, 0x1000), "new");
    assert_named(AT(35, 0x1200), "foreign");
}

/* The exit has the journal read again. That frees A, whose memory malloc is likely to give to B. */
static void a_freed_symbol_leaves_no_name_in_the_cache(void **state) {
    g_autoptr(Naming) naming = begin(LIVE);
    apply_event(naming, TASK_RENAME, pid, 1);
    g_autoptr(GByteArray) journal = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(journal, EVENT(1, 10, 0x1000), 16, "A");
    publish(naming, *state, journal);
    pid_t child = pid + ABOVE_ALL_PIDS;
    apply_fork(naming, pid, child, 15);
    assert_named(locate(naming, child, 16, 0x1000), "A");
    journal_source(journal, EVENT(1, 10, 0x1000), "a.c");
    journal_load(journal, EVENT(2, 20, 0x1000), 16, "B");
    write_file(*state, journal);
    apply_event(naming, TASK_EXIT, pid, 30);
    assert_named(AT(25, 0x1000), "B");
}

static void a_dump_that_is_rewritten_in_place_is_read_again(void **state) {
    g_autoptr(Naming) naming = begin(LIVE);
    g_autoptr(GByteArray) first = dump_with_reuse();
    publish(naming, *state, first);
    assert_named(AT(20, 0x1000), "B");
    g_autoptr(GByteArray) shorter = dump_new();
    dump_load(shorter, 40, 0x1000, 16, "C");
    write_file(*state, shorter);
    look_again(naming, NAME_NOW);
    assert_named(AT(45, 0x1000), "C");
    g_autoptr(GByteArray) longer = dump_new();
    dump_load(longer, 60, 0x1000, 32, "D");
    write_file(*state, longer);
    look_again(naming, NAME_NOW);
    assert_named(AT(65, 0x1000), "D");
    assert_named(AT(15, 0x1000), "A");
    assert_unknown(AT(30, 0x1000), CAUSE_NOT_IN_PUBLISHED);
}

/* As jcmd Compiler.perfmap and perf-map-agent do. */
static void a_map_that_is_rewritten_in_place_is_read_again(G_GNUC_UNUSED void **state) {
    write_map("1000 10 A\n");
    g_autoptr(Naming) naming = begin(LIVE);
    assert_named(AT(5, 0x1000), "A");
    write_map("1000 10 B\n1100 10 C\n");
    look_again(naming, NAME_NOW);
    assert_location(AT(15, 0x1000), "[ambiguous: A | B]", CAUSE_MAP_CONFLICT);
    write_map("1200 10 D\n");
    look_again(naming, NAME_NOW);
    assert_named(AT(25, 0x1200), "D");
    g_autoptr(GPtrArray) damage = process_table_take_damage(naming->processes);
    assert_int_equal(damage->len, 0);
}

static void a_parents_map_names_nothing_in_a_childs_own_memory(void **state) {
    write_map("1000 10 A\n1100 10 alone\n1000 10 B\n3000 10 parent's\n");
    g_autoptr(Naming) naming = begin(SAVED);
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(naming, *state, dump);
    pid_t child = pid + ABOVE_ALL_PIDS;
    apply_fork(naming, pid, child, 30);
    apply_map(naming, pid, 40, 0x3000, "//anon");
    apply_map(naming, child, 40, 0x3000, "//anon");
    assert_named(AT(50, 0x3000), "parent's");
    assert_unknown(locate(naming, child, 50, 0x3000), CAUSE_NOT_IN_PUBLISHED);
}

static void lines_are_only_for_the_load_that_they_describe(void **state) {
    g_autoptr(Naming) naming = begin(SAVED);
    g_autoptr(GByteArray) dump = dump_new();
    dump_lines(dump, 0x1100, "other.c", (const struct jitdump_debug_entry[]){{0x1100, 3, 0}}, 1);
    dump_load(dump, 10, 0x1000, 16, "without lines");
    publish(naming, *state, dump);
    assert_null(AT(10, 0x1000)->frames->file);
}

static void a_location_has_the_tier_and_the_line_that_node_wrote(void **state) {
    g_autoptr(Naming) naming = begin(SAVED);
    g_autoptr(GByteArray) dump = dump_new();
    ((struct jitdump_header *)dump->data)->padding = 0xdeadbeef;
    dump_lines(dump, 0x1000, "app.js",
               (const struct jitdump_debug_entry[]){{0x1040, 3, 0}, {0x1048, 4, 0}}, 2);
    dump_load(dump, 10, 0x1000, 16, "JS:*hot app.js:2:1");
    dump_load(dump, 10, 0x1100, 16, "JS:^warm app.js:9:1");
    publish(naming, *state, dump);
    assert_int_equal(AT(10, 0x1007)->address, 0x1007);
    assert_int_equal(AT(10, 0x1007)->tier, TIER_OPTIMIZING);
    assert_string_equal(AT(10, 0x1007)->frames->file, "app.js");
    assert_int_equal(AT(10, 0x1007)->frames->line, 3);
    assert_int_equal(AT(10, 0x1008)->frames->line, 4);
    assert_int_equal(AT(10, 0x1100)->tier, TIER_BASELINE);
    assert_null(AT(10, 0x1100)->frames->file);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, tear_down)

int main(void) {
    pid = ABOVE_ALL_PIDS + getpid();
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", pid);
    const struct CMUnitTest tests[] = {
        TEST(conflicting_map_entries_are_ambiguous),
        TEST(a_line_behind_a_withdrawn_one_is_ambiguous),
        TEST(a_map_names_a_memfd_in_each_runtimes_spelling),
        TEST(files_of_another_process_with_the_pid_are_refused),
        TEST(a_dump_settles_what_the_map_cannot),
        TEST(on_another_clock_reuse_is_ambiguous),
        TEST(the_unwinder_gets_no_instructions_that_may_be_other_code),
        TEST(the_map_goes_on_where_a_dump_was_cut),
        TEST(no_name_outlives_damage),
        TEST(no_name_reaches_into_a_version_that_was_missed),
        TEST(the_names_of_every_replaced_version_stay),
        TEST(of_two_journals_the_later_load_counts),
        TEST(a_map_may_be_that_of_the_program_after_an_exec),
        TEST(no_name_outlives_a_journal_that_is_left_out),
        TEST(a_child_keeps_the_code_of_its_fork_until_it_execs),
        TEST(a_name_waits_while_a_buffered_dump_may_change_it),
        TEST(a_map_names_nothing_before_its_process_has_ended),
        TEST(eviction_spares_what_a_child_or_a_waiting_sample_needs),
        TEST(an_evicted_name_does_not_come_back_from_the_map),
        TEST(a_freed_symbol_leaves_no_name_in_the_cache),
        TEST(a_dump_that_is_rewritten_in_place_is_read_again),
        TEST(a_map_that_is_rewritten_in_place_is_read_again),
        TEST(a_parents_map_names_nothing_in_a_childs_own_memory),
        TEST(lines_are_only_for_the_load_that_they_describe),
        TEST(a_location_has_the_tier_and_the_line_that_node_wrote),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
