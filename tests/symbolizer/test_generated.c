/* Generated code of a process that has exited, from files built here. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/symbolizer/code_source.h"
#include "tests/published/builders.h"
#include "tests/symbolizer/questions.h"

#define ABOVE_ALL_PIDS 5000000
#define EVENT(sequence, time, address) ((struct journal_event){sequence, time, address})

static pid_t pid;
static char map_path[64];

static int tear_down(void **state) {
    remove(map_path);
    return remove_folder(state);
}

static void map_memory(struct symbolizer *symbolizer, uint64_t time, const char *path) {
    symbolizer_mmap(symbolizer, &(struct mapping_event){pid, time, 0x1000, 0x1000, .path = path});
}

static struct symbolizer *begin(struct symbolizer_options options) {
    struct symbolizer *symbolizer = symbolizer_new(&options);
    map_memory(symbolizer, 1, "//anon");
    return symbolizer;
}

static void write_map(const char *text) {
    assert_true(g_file_set_contents_full(map_path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* Takes the place of an earlier file of the name, as at the disk limit. */
static void publish(struct symbolizer *symbolizer, const char *folder, const GByteArray *bytes) {
    bool is_journal = memcmp(bytes->data, PERFMAP_JOURNAL_MAGIC, 8) == 0;
    g_autofree char *path =
        is_journal ? g_strdup_printf("%s/stubscope-%d-%x.journal", folder, pid,
                                     bytes->data[offsetof(struct perfmap_journal_header, id)])
                   : g_strdup_printf("%s/jit-%d.dump", folder, pid);
    remove(path);
    assert_true(g_file_set_contents_full(path, (const char *)bytes->data, bytes->len,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    symbolizer_mmap(symbolizer, &(struct mapping_event){pid, 2, 0x9000, 0x1000, 0, path,
                                                        .inode = status.st_ino});
}

static void assert_warned(const struct symbolizer *symbolizer, const char *ending) {
    const GPtrArray *warnings = symbolizer_warnings(symbolizer);
    assert_int_equal(warnings->len, 1);
    assert_string_equal(strstr(warnings->pdata[0], ": ") + 2, ending);
}

#define AT(time, address) symbolizer_locate(symbolizer, pid, time, address)

static void conflicting_map_entries_are_ambiguous(G_GNUC_UNUSED void **state) {
    write_map("1000 100 A\n1040 40 B\n1200 10 same\n1200 20 same\n");
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    assert_named(AT(5, 0x1000), "A");
    assert_location(AT(5, 0x1040), "[ambiguous: A | B]", DOUBT_MAP_CONFLICT);
    assert_int_equal(AT(5, 0x107f)->naming, NAMING_AMBIGUOUS);
    assert_named(AT(5, 0x1080), "A");
    assert_named(AT(5, 0x1200), "same");
    assert_unknown(AT(5, 0x1100), DOUBT_NOT_IN_PUBLISHED);
    assert_unknown(AT(5, 0x5000), DOUBT_NOT_MAPPED);
}

static void a_line_behind_a_withdrawn_one_is_ambiguous(G_GNUC_UNUSED void **state) {
    write_map("1000 10 before\n0000 01 withdrawn\n1100 10 behind\n");
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    assert_named(AT(5, 0x1000), "before");
    assert_location(AT(5, 0x1100), "[ambiguous: behind | retired code]", DOUBT_MAP_CONFLICT);
}

static void a_map_names_a_memfd_in_each_runtimes_spelling(G_GNUC_UNUSED void **state) {
    write_map(
        "1000 10 Lpkg/A;::run\n1010 10 LA;::run->LB;::get\n1020 10 _ZN4llvm3jitEv\n1030 8 cu");
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    map_memory(symbolizer, 2, "/memfd:doublemapper (deleted)");
    assert_named(AT(5, 0x1000), "Lpkg/A;::run");
    assert_named(AT(5, 0x1010), "LA;::run > LB;::get");
    assert_int_equal(AT(5, 0x1010)->frames->kind, FRAME_INLINED);
    assert_named(AT(5, 0x1020), "llvm::jit()");
    assert_warned(symbolizer, "the last line has no newline, so its name may be cut short");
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
        g_autoptr(Symbolizer) symbolizer =
            symbolizer_new(&(struct symbolizer_options){.began = then, .ended = then + 1});
        symbolizer_exec(symbolizer, pid, 1);
        map_memory(symbolizer, 2, "//anon");
        publish(symbolizer, *state, dump);
        symbolizer_exit(symbolizer, pid, 90);
        assert_unknown(AT(15, 0x1000), DOUBT_STALE_MAP);
    }
}

static void a_dump_settles_what_the_map_cannot(void **state) {
    write_map("1000 10 A\n1100 10 alone\n1000 10 B\n");
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(symbolizer, *state, dump);
    map_memory(symbolizer, 15, "//anon"); /* an mprotect, which hides injected code from perf */
    assert_unknown(AT(9, 0x1000), DOUBT_NOT_IN_PUBLISHED);
    assert_named(AT(19, 0x1000), "A");
    assert_named(AT(20, 0x1000), "B");
    assert_named(AT(99, 0x1000), "B");
}

static void on_another_clock_reuse_is_ambiguous(void **state) {
    g_autoptr(Symbolizer) symbolizer =
        begin((struct symbolizer_options){.clock = SAMPLE_CLOCK_OTHER});
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(symbolizer, *state, dump);
    assert_location(AT(15, 0x1000), "[ambiguous: A | B]", DOUBT_OTHER_CLOCK);
    assert_named(AT(5, 0x1100), "alone");
}

static void the_map_goes_on_where_a_dump_was_cut(void **state) {
    write_map("1000 10 A\n1100 10 alone\n1000 10 B\n1200 10 new\n");
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(symbolizer, *state, g_byte_array_set_size(dump, dump->len - 1));
    assert_named(AT(10, 0x1000), "A");
    assert_location(AT(30, 0x1000), "[ambiguous: A | B]", DOUBT_DUMP_CUT_SHORT);
    assert_named(AT(30, 0x1100), "alone");
    assert_named(AT(30, 0x1200), "new");
    assert_warned(symbolizer, "the file ends inside the record at offset 192");
}

static void no_name_outlives_damage(void **state) {
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    g_autoptr(GByteArray) journal = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(journal, EVENT(1, 10, 0x1000), 16, "A");
    journal_load(journal, EVENT(2, 20, 0x1100), 16, "other");
    append_damage(journal);
    journal_load(journal, EVENT(4, 30, 0x1000), 16, "B");
    publish(symbolizer, *state, journal);
    assert_named(AT(15, 0x1000), "A");
    assert_unknown(AT(35, 0x1000), DOUBT_PUBLISHED_DAMAGED);
    assert_warned(symbolizer, "the record at offset 288 gives its size as 4 bytes");
}

static void no_name_reaches_into_a_version_that_was_missed(void **state) {
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){.live = true});
    g_autoptr(GByteArray) dump = dump_with_reuse();
    g_autoptr(GByteArray) first = journal_new((struct perfmap_journal_header){.id = 1});
    journal_load(first, EVENT(1, 20, 0x1000), 16, "B");
    journal_finish(first, 30, PERFMAP_JOURNAL_END_REPLACED);
    publish(symbolizer, *state, first);
    publish(symbolizer, *state, dump);

    g_autoptr(GByteArray) later_dump = dump_new();
    g_autoptr(GByteArray) third = journal_new(
        (struct perfmap_journal_header){.id = 1, .snapshot_sequence = 9, .snapshot_ns = 60});
    journal_load(third, EVENT(9, 55, 0x1200), 16, "Z");
    dump_load(later_dump, 55, 0x1200, 16, "Z");
    publish(symbolizer, *state, third);
    publish(symbolizer, *state, later_dump);
    assert_named(AT(25, 0x1000), "B");
    assert_unknown(AT(45, 0x1000), DOUBT_HISTORY_DROPPED);
    assert_named(AT(57, 0x1200), "Z");
}

static void past_the_limit_on_versions_the_oldest_goes(void **state) {
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){.live = true});
    const uint64_t last = 10 + SOURCES_MAX;
    for (uint64_t time = 10; time <= last; time++) {
        g_autoptr(GByteArray) dump = dump_new();
        dump_load(dump, time, 0x1000, 16, time == last ? "last" : "earlier");
        publish(symbolizer, *state, dump);
    }
    assert_unknown(AT(10, 0x1000), DOUBT_NOT_IN_PUBLISHED);
    assert_named(AT(11, 0x1000), "earlier");
    assert_named(AT(last + 1, 0x1000), "last");
}

static void of_two_journals_the_later_load_counts(void **state) {
    g_autoptr(GByteArray) one = journal_new((struct perfmap_journal_header){.id = 1});
    g_autoptr(GByteArray) other = journal_new((struct perfmap_journal_header){.id = 2});
    journal_load(one, EVENT(1, 10, 0x1000), 16, "A");
    journal_load(other, EVENT(1, 20, 0x1000), 16, "B");
    journal_load(one, EVENT(2, 30, 0x1100), 16, "D");
    journal_load(other, EVENT(2, 25, 0x1100), 16, "C");
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    g_autoptr(Symbolizer) untimed = begin((struct symbolizer_options){.clock = SAMPLE_CLOCK_OTHER});
    publish(symbolizer, *state, one);
    publish(symbolizer, *state, other);
    publish(untimed, *state, one);
    publish(untimed, *state, other);
    assert_named(AT(15, 0x1000), "A");
    assert_named(AT(25, 0x1000), "B");
    assert_named(AT(27, 0x1100), "C");
    assert_named(AT(35, 0x1100), "D");
    assert_location(symbolizer_locate(untimed, pid, 15, 0x1000), "[ambiguous: A | B]",
                    DOUBT_OTHER_CLOCK);
}

static void a_child_keeps_the_code_of_its_fork_until_it_execs(void **state) {
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    g_autoptr(GByteArray) dump = dump_with_reuse();
    publish(symbolizer, *state, dump);
    pid_t child = pid + ABOVE_ALL_PIDS;
    symbolizer_fork(symbolizer, pid, child, 15);
    symbolizer_exec(symbolizer, child, 40);
    assert_named(symbolizer_locate(symbolizer, child, 30, 0x1000), "A");
    assert_unknown(symbolizer_locate(symbolizer, child, 50, 0x1000), DOUBT_NOT_MAPPED);
}

static void a_map_may_be_that_of_the_program_after_an_exec(G_GNUC_UNUSED void **state) {
    write_map("1000 10 new\n3000 10 old\n");
    g_autoptr(Symbolizer) symbolizer = begin((struct symbolizer_options){0});
    symbolizer_mmap(symbolizer, &(struct mapping_event){pid, 1, 0x3000, 0x1000, .path = "//anon"});
    symbolizer_exec(symbolizer, pid, 10);
    map_memory(symbolizer, 11, "//anon");
    assert_location(AT(5, 0x1000), "[ambiguous: new | retired code]", DOUBT_MAP_CONFLICT);
    assert_named(AT(5, 0x3000), "old");
    assert_named(AT(15, 0x1000), "new");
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
        TEST(the_map_goes_on_where_a_dump_was_cut),
        TEST(no_name_outlives_damage),
        TEST(no_name_reaches_into_a_version_that_was_missed),
        TEST(past_the_limit_on_versions_the_oldest_goes),
        TEST(of_two_journals_the_later_load_counts),
        TEST(a_map_may_be_that_of_the_program_after_an_exec),
        TEST(a_child_keeps_the_code_of_its_fork_until_it_execs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
