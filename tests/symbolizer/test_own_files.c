/* What libperfmap writes in this process, read back as a saved recording would be. */
#include <stdio.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/check/check.h"
#include "profile/code/find.h"
#include "profile/code/follow.h"
#include "profile/code/lookup.h"
#include "profile/formats/journal_reader.h"
#include "tests/symbolizer/naming.h"

#define MEMORY_SIZE 0x10000
#define THREE_CLOCK_TICKS_US 30000 /* /proc dates a fork to one */
#define SMALL_DISK (1 << 20)

static const uint8_t bytes[64];
static const struct perfmap_line lines[] = {{0, 10, "a.c"}, {8, 20, "b.h"}, {40, 11, "a.c"}};
static const struct perfmap_inline inlines[] = {{16, 8, 2, 30, "inner", "b.h"},
                                                {8, 32, 1, 20, "middle", NULL}};
static const struct perfmap_frame_step steps[] = {{4, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 16}};
static const struct perfmap_details details = {
    sizeof details, lines, 3, inlines, 2, .frame = steps, .frame_step_count = 1};
static const struct perfmap_symbol outer = {.group = "Group",
                                            .name = "outer",
                                            .code = bytes,
                                            .size = sizeof bytes,
                                            .kind = PERFMAP_KIND_STUB,
                                            .details = &details};

static struct perfmap *map;
static uint8_t *memory;

static void open_map(const char *folder, uint32_t sinks, uint64_t disk_limit) {
    const struct perfmap_options options = {sizeof options, sinks, PERFMAP_CACHE_IMAGE, folder,
                                            .disk_limit = disk_limit};
    assert_int_equal(perfmap_open(&options, &map), 0);
    memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static char *own_perf_map(void) {
    return g_strdup_printf("/tmp/perf-%d.map", getpid());
}

static int tear_down(void **state) {
    g_clear_pointer(&map, perfmap_close);
    munmap(memory, MEMORY_SIZE);
    g_autofree char *path = own_perf_map();
    remove(path);
    return remove_folder(state);
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

/* Returns a time at which the code was there. */
static uint64_t publish(const char *name, const void *code) {
    assert_int_equal(perfmap_publish(map, name, code, 64), 0);
    return now();
}

static struct naming *look(void) {
    struct naming *naming = naming_new(SAVED);
    map_process(naming, getpid(), 0);
    return naming;
}

#define AT(time, code) locate(naming, getpid(), time, (uintptr_t)(code))

static void assert_history(const char *folder, uint32_t sink) {
    open_map(folder, sink, 0);
    uint64_t first = publish("first", memory);
    assert_int_equal(perfmap_retire(map, memory), 0);
    uint64_t second = publish("second", memory);
    assert_int_equal(perfmap_move(map, memory, memory + 128), 0);
    uint64_t third = publish("third", memory);
    g_autoptr(Naming) naming = look();
    assert_named(AT(first, memory + 63), "first");
    assert_named(AT(second, memory), "second");
    assert_unknown(AT(second, memory + 128), CAUSE_NOT_IN_PUBLISHED);
    assert_named(AT(third, memory + 128), "second");
    assert_named(AT(third, memory), "third");
    g_autoptr(GPtrArray) damage = process_table_take_damage(naming->processes);
    assert_int_equal(damage->len, 0);
}

static void reuse_and_moves_in_the_journal(void **state) {
    assert_history(*state, PERFMAP_SINK_JOURNAL);
}

static void reuse_and_moves_in_the_jitdump(void **state) {
    assert_history(*state, PERFMAP_SINK_JITDUMP);
}

static void a_move_is_no_compilation(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    publish("old", memory);
    uint64_t start = now(), before = publish("new", memory + 64);
    assert_int_equal(perfmap_move(map, memory, memory + 128), 0);
    assert_int_equal(perfmap_move(map, memory + 64, memory + 192), 0);
    g_autoptr(Naming) naming = look();
    naming->profile->info.start_time = start;
    version_id moved = AT(now(), memory + 192)->version;
    assert_int_equal(AT(before, memory + 64)->version, moved);
    symbolizer_end(naming->symbolizer);
    assert_int_equal(naming->profile->versions->len, 1);
    assert_in_range(profile_version(naming->profile, moved)->since, start, before);
    assert_int_equal(profile_version(naming->profile, moved)->until, TIME_NEVER);
}

static void backdated_code_was_compiled_when_it_was_published(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    uint64_t bound = publish("found by an attach", memory);
    g_usleep(1000);
    uint64_t before = now();
    struct perfmap_symbol symbol = {
        .name = "f", .code = memory + 64, .size = 64, .flags = PERFMAP_BACKDATED, .time_ns = bound};
    assert_int_equal(perfmap_publish_batch(map, &symbol, 1), 0);
    g_autoptr(Naming) naming = look();
    process_table_find(naming->processes, getpid(), bound)->is_jvm = true;
    assert_named(AT(bound, memory + 64), "f");
    symbolizer_end(naming->symbolizer);
    assert_int_equal(naming->profile->versions->len, 1);
    assert_in_range(profile_version(naming->profile, 1)->since, before - 1000, now());
}

static void a_number_may_serve_two_compilations(void **state) {
    open_map(*state, PERFMAP_SINK_JOURNAL, 0);
    uint64_t times[2];
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        struct perfmap_symbol symbol = {.name = "f", .code = memory, .size = 64, .index = 7};
        assert_int_equal(perfmap_publish_batch(map, &symbol, 1), 0);
        times[i] = now();
    }
    g_autoptr(Naming) naming = look();
    assert_int_equal(AT(times[0], memory)->version, 1);
    assert_int_equal(AT(times[1], memory)->version, 2);
}

static void retired_code_has_no_name_in_any_file(void **state) {
    open_map(*state, PERFMAP_SINKS_DEFAULT, 0);
    publish("retired", memory);
    assert_int_equal(perfmap_retire(map, memory), 0);
    g_autoptr(Naming) naming = look();
    assert_unknown(AT(now(), memory), CAUSE_NOT_IN_PUBLISHED);
}

static uint8_t *install_outer(void) {
    void *entry;
    assert_int_equal(perfmap_install_batch(map, &outer, 1, &entry), 0);
    return entry;
}

static void the_journal_gives_inlined_frames(void **state) {
    open_map(*state, PERFMAP_SINKS_DEFAULT, 0);
    uint8_t *code = install_outer();
    g_autoptr(Naming) naming = look();
    assert_named(AT(now(), code + 7), "Group::outer");
    assert_named(AT(now(), code + 8), "Group::outer > middle");
    assert_named(AT(now(), code + 23), "Group::outer > middle > inner");
    assert_named(AT(now(), code + 40), "Group::outer");
    assert_int_equal(kind_of(naming, &AT(now(), code + 8)->frames[0]), FRAME_INLINED);
    assert_int_equal(kind_of(naming, &AT(now(), code + 8)->frames[1]), FRAME_STUB);

    const struct location *inner = AT(now(), code + 16);
    assert_string_equal(inner->frames[0].file, "b.h");
    assert_int_equal(inner->frames[0].line, 20);
    assert_null(inner->frames[1].file);
    assert_int_equal(AT(now(), code + 7)->frames->line, 10);
    assert_string_equal(AT(now(), code + 40)->frames->file, "a.c");
    assert_int_equal(AT(now(), code + 40)->frames->line, 11);
}

static void an_image_alone_names_its_code(void **state) {
    open_map(*state, PERFMAP_SINKS_NONE, 0);
    uint8_t *code = install_outer();
    g_autoptr(Naming) naming = look();
    assert_named(AT(now(), code), "Group::outer");
    assert_named(AT(now(), code + 63), "Group::outer");
    assert_int_equal(kind_of(naming, AT(now(), code + 64)->frames), FRAME_UNNAMED);
}

static void catch_up(struct process_code *code) {
    assert_true(process_code_update(code, UPDATE_KNOWN_FILES, NULL));
    g_autoptr(GPtrArray) damage = g_ptr_array_new_with_free_func(g_free);
    process_code_list_damage(code, damage);
    assert_int_equal(damage->len, 0);
}

static void probe_points_agree_with_the_library(void **state) {
    open_map(*state, PERFMAP_SINKS_DEFAULT, 0);
    const uint8_t *twins[] = {install_outer(), install_outer()};
    g_autoptr(ProcessCode) code = process_code_open(getpid(), NULL);
    catch_up(code);
    for (size_t i = 0; i < G_N_ELEMENTS(twins); i++) {
        struct perfmap_probe_point expected;
        struct probe_point point;
        assert_int_equal(perfmap_probe_point(map, twins[i], &expected), 0);
        assert_true(process_code_probe_point(
            code, process_code_symbol_at(code, (uintptr_t)twins[i], TIME_LATEST), &point));
        assert_string_equal(point.image->name, strrchr(expected.image, '/') + 1);
        assert_string_equal(point.symbol, expected.symbol);
        assert_int_equal(point.offset, expected.offset);
    }
}

static void a_child_that_has_published_nothing_has_its_parents_code(void **state) {
    open_map(*state, PERFMAP_SINKS_DEFAULT, 0);
    publish("inherited", memory);
    int lifeline[2];
    assert_int_equal(pipe(lifeline), 0);
    pid_t child = fork();
    if (child == 0) {
        close(lifeline[1]);
        _exit((int)read(lifeline[0], &child, 1));
    }
    g_usleep(THREE_CLOCK_TICKS_US);
    publish("parent's", memory);
    g_autoptr(ProcessCode) code = process_code_open(child, NULL);
    g_autoptr(Naming) naming = naming_new(LIVE);
    map_process(naming, child, 0);
    close(lifeline[0]);
    close(lifeline[1]);
    waitpid(child, NULL, 0);
    catch_up(code);
    assert_string_equal(process_code_symbol_at(code, (uintptr_t)memory, TIME_LATEST)->symbol,
                        "inherited");
    assert_named(locate(naming, child, now(), (uintptr_t)memory), "inherited");
}

static void churn_until_history_drops(uint64_t times) {
    struct perfmap_stats stats = {.size = sizeof stats};
    for (int i = 0; stats.history_drops < times; i++) {
        assert_in_range(i, 0, 1000000);
        publish("churn", memory + 64);
        perfmap_get_stats(map, &stats);
    }
}

static void at_the_disk_limit_old_samples_get_no_new_name(void **state) {
    skip_under_qemu("has no openat2");
    open_map(*state, PERFMAP_SINKS_DEFAULT, SMALL_DISK);
    publish("stays", memory);
    uint64_t early = publish("early", memory + 64);
    g_autoptr(ProcessCode) code = process_code_open(getpid(), NULL);
    churn_until_history_drops(3);
    uint64_t late = publish("late", memory + 64);

    g_autoptr(Naming) naming = look();
    assert_named(AT(early, memory), "stays");
    assert_unknown(AT(early, memory + 64), CAUSE_HISTORY_DROPPED);
    assert_named(AT(late, memory + 64), "late");

    /* A reader that holds the first file keeps its history, and finds the last. */
    catch_up(code);
    assert_string_equal(process_code_symbol_at(code, (uintptr_t)memory + 64, early)->symbol,
                        "early");
    assert_string_equal(process_code_symbol_at(code, (uintptr_t)memory + 64, late)->symbol, "late");
    assert_int_equal(code_table_usage(process_code_newest(code, CODE_FORMAT_JOURNAL)->table).live,
                     2);
}

static void after_a_fault_reused_addresses_get_no_old_name(void **state) {
    open_map(*state, PERFMAP_SINKS_DEFAULT, 0);
    uint64_t early = publish("early", memory);
    uint8_t *installed = install_outer();
    g_autoptr(Naming) naming = look();
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE,
              &(struct rlimit){sizeof(struct perfmap_journal_header), usual.rlim_max});
    g_autofree char *long_name = g_strnfill(1000, 'n');
    int result = 0;
    for (int i = 0; i < 1000 && !result; i++) /* until the journal has to grow */
        result = perfmap_publish(map, long_name, memory + (i < 999 ? 0x1000 : 0), 64);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(result, 0);
    assert_named(AT(early, memory), "early");
    assert_unknown(AT(now(), memory), CAUSE_PUBLISHING_STOPPED);
    assert_named(AT(now(), installed), "Group::outer");
}

static void assert_clean(const char *path, uint64_t entries) {
    g_autoptr(CheckReport) report = check_file(path, NULL);
    for (unsigned i = 0; i < report->findings->len; i++) {
        const struct finding *finding = &g_array_index(report->findings, struct finding, i);
        if (rule_of(finding->rule)->severity == SEVERITY_PROBLEM)
            fail_msg("%s: %s: %s", path, rule_of(finding->rule)->name, finding->message);
    }
    assert_int_equal(report->entries, entries);
}

static void the_check_finds_no_problem(void **state) {
    open_map(*state, PERFMAP_SINKS_DEFAULT, 0);
    g_autofree char *long_name = g_strnfill(4000, 'n');
    const char *const names[] = {"x", "two\nlines\r", " a;b ", "\xff\xc0\x80", long_name};
    uint8_t *code = memory;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++, code += 64)
        publish(names[i], code);
    struct perfmap_symbol packed[] = {outer, outer};
    packed[0].code = code;
    packed[1].code = code + 64;
    assert_int_equal(perfmap_publish_batch(map, packed, 2), 0);
    assert_int_equal(perfmap_move(map, memory, memory + 0x1000), 0);
    install_outer();
    install_outer();
    g_autofree char *perf_map = own_perf_map();
    g_autofree char *dump = g_strdup_printf("%s/jit-%d.dump", (const char *)*state, getpid());
    assert_clean(perf_map, 10);
    assert_clean(dump, 10);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(reuse_and_moves_in_the_journal),
        TEST(reuse_and_moves_in_the_jitdump),
        TEST(a_move_is_no_compilation),
        TEST(backdated_code_was_compiled_when_it_was_published),
        TEST(a_number_may_serve_two_compilations),
        TEST(retired_code_has_no_name_in_any_file),
        TEST(the_journal_gives_inlined_frames),
        TEST(an_image_alone_names_its_code),
        TEST(probe_points_agree_with_the_library),
        TEST(a_child_that_has_published_nothing_has_its_parents_code),
        TEST(at_the_disk_limit_old_samples_get_no_new_name),
        TEST(after_a_fault_reused_addresses_get_no_old_name),
        TEST(the_check_finds_no_problem),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
