/* The perf map: reused addresses, and other writers. */
#include <sys/resource.h>

#include "tests/perfmap/fixture.h"

enum {
    PAST_REMEMBERING = 17000
};

static void retire_many(size_t first, size_t count) {
    static struct perfmap_symbol symbols[PAST_REMEMBERING];
    static const void *codes[PAST_REMEMBERING];
    for (size_t i = 0; i < count; i++) {
        codes[i] = AT(16 * (first + i));
        symbols[i] = (struct perfmap_symbol){.name = "retired", .code = codes[i], .size = 16};
    }
    must(perfmap_publish_batch(fixture.map, symbols, count));
    must(perfmap_retire_batch(fixture.map, codes, count, 0));
}

static struct rlimit set_limit(int resource, rlim_t value) {
    struct rlimit old;
    getrlimit(resource, &old);
    setrlimit(resource, &(struct rlimit){value, old.rlim_max});
    return old;
}

TEST(a_reused_address_voids_the_old_line) {
    struct perfmap *map = open_sinks(0);
    must(perfmap_publish(map, "first", AT(0), 256));
    must(perfmap_retire(map, AT(0)));
    assert_entry(read_perf_map(getpid()), AT(0), "first");
    must(perfmap_publish(map, "second", AT(64), 64));
    must(perfmap_sync(map));
    assert_int_equal(read_perf_map(getpid()).count, 1);
    assert_string_equal(name_at(AT(0)), "");
    assert_string_equal(name_at(AT(127)), "second");
    assert_int_equal(stats().errors, 0);
}

TEST(lines_stay_disjoint_after_many_retirements_and_after_reopening) {
    open_sinks(PERFMAP_SINK_PERFMAP);
    retire_many(0, PAST_REMEMBERING);
    must(perfmap_publish(fixture.map, "reused", AT(8), 16));
    assert_disjoint(read_perf_map(getpid()));
    assert_memory_equal(read_file(perf_map_path(getpid()), NULL), "0 1 retired\n", 12);
    close_map();
    must(perfmap_publish(open_sinks(PERFMAP_SINK_PERFMAP), "reopened", AT(0), 16));
    assert_disjoint(read_perf_map(getpid()));
    assert_entry(read_perf_map(getpid()), AT(0), "reopened");
}

TEST(beside_a_buffered_appender_no_line_is_lost) {
    enum {
        LINES = 3000
    };
    FILE *other = fopen(perf_map_path(getpid()), "a");
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_PERFMAP});
    for (size_t i = 0; i < LINES; i++) {
        fprintf(other, "%zx 10 the other writer's\n", 0x1000 + 16 * i);
        publish_many(i, 1);
    }
    must(perfmap_publish(fixture.map, "reused", AT(16 * 2000), 16));
    fclose(other);
    struct entries lines = read_perf_map(getpid());
    assert_int_equal(lines.count, 2 * LINES);
    assert_disjoint(lines);
    for (size_t i = 0; i < LINES; i++)
        assert_string_equal(lines.all[i].name, "the other writer's");
    assert_int_equal(stats().errors, 0);
}

TEST(a_writer_that_comes_late_to_a_large_map_is_noticed_at_once) {
    open_sinks(PERFMAP_SINK_PERFMAP);
    publish_many(0, 2000);
    FILE *other = fopen(perf_map_path(getpid()), "a");
    fputs("1000 10 the", other);
    fflush(other);
    publish_many(2000, 1);
    fputs("irs\n", other);
    fclose(other);
    struct entries lines = read_perf_map(getpid());
    assert_int_equal(lines.count, 2002);
    assert_entry(lines, (void *)0x1000, "theirs");
    assert_entry(lines, AT(16 * 2000), "one of many");
}

TEST(a_shared_map_stops_at_half_the_disk_limit_and_says_why) {
    write_file(perf_map_path(getpid()), "1000 10 the other writer's\n");
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_PERFMAP, .disk_limit = 64 << 10});
    for (size_t i = 0; i < 3000; i++)
        publish_many(0, 1);
    assert_int_equal(stats().stopped_sinks, PERFMAP_SINK_PERFMAP);
    assert_non_null(strstr(fixture.message, "another writer shares it"));
    assert_entry(read_perf_map(getpid()), (void *)0x1000, "the other writer's");
}

TEST(a_writer_that_overwrites_is_reported_and_left_alone) {
    open_sinks(PERFMAP_SINK_PERFMAP);
    publish_many(0, 1);
    FILE *other = fopen(perf_map_path(getpid()), "w");
    fputs("1000 10 a longer line than ours was\n", other);
    fflush(other);
    publish_many(1, 1);
    assert_int_equal(stats().stopped_sinks, PERFMAP_SINK_PERFMAP);
    assert_non_null(strstr(fixture.message, "another writer"));
    assert_int_equal(perfmap_enable_sinks(fixture.map, PERFMAP_SINK_PERFMAP), -EBUSY);
    fclose(other);
    assert_int_equal(read_perf_map(getpid()).count, 1);
}

TEST(a_perf_map_that_cannot_grow_gives_new_code_no_old_name) {
    open_sinks(PERFMAP_SINK_PERFMAP);
    publish_many(0, 3);
    retire_many(10, PAST_REMEMBERING);
    must(perfmap_retire(fixture.map, AT(0)));
    struct rlimit old = set_limit(RLIMIT_FSIZE, stats().disk_bytes);
    publish_many(3, 1);
    must(perfmap_publish(fixture.map, "reused", AT(0), 32));
    must(perfmap_publish(fixture.map, "reused", AT(160), 16));
    setrlimit(RLIMIT_FSIZE, &old);
    assert_int_equal(stats().stopped_sinks, PERFMAP_SINK_PERFMAP);
    assert_int_equal(read_perf_map(getpid()).count, PAST_REMEMBERING);
    assert_entry(read_perf_map(getpid()), AT(32), "one of many");
    assert_null(entry_at(read_perf_map(getpid()), AT(160)));
    must(perfmap_enable_sinks(fixture.map, PERFMAP_SINK_PERFMAP));
    assert_disjoint(read_perf_map(getpid()));
    assert_entry(read_perf_map(getpid()), AT(160), "reused");
}

TEST(retired_lines_stay_while_new_code_comes_between_them) {
    open_sinks(PERFMAP_SINK_PERFMAP);
    retire_many(1000000, PAST_REMEMBERING);
    retire_many(0, PAST_REMEMBERING);
    publish_many(500000, 1);
    assert_int_equal(read_perf_map(getpid()).count, 2 * PAST_REMEMBERING + 1);
}

TEST(beside_another_writer_the_oldest_retired_line_is_voided_too) {
    FILE *other = fopen(perf_map_path(getpid()), "a");
    fputs("1000 10 the other writer's\n", other);
    fflush(other);
    open_sinks(PERFMAP_SINK_PERFMAP);
    publish_many(0, 1);
    retire_many(1, PAST_REMEMBERING);
    publish_many(1, 2);
    fclose(other);
    struct entries lines = read_perf_map(getpid());
    assert_int_equal(lines.count, PAST_REMEMBERING + 2);
    assert_disjoint(lines);
    assert_entry(lines, AT(16), "one of many");
}

TEST(a_line_from_before_an_exec_goes_when_new_code_covers_it) {
    write_file(perf_map_path(getpid()),
               "1000000000 18 covered\n1000000020 10 covered later\n1000000040 10 spared\n");
    open_sinks(PERFMAP_SINK_PERFMAP);
    publish_many(1, 2);
    struct entries lines = read_perf_map(getpid());
    assert_int_equal(lines.count, 3);
    assert_disjoint(lines);
    assert_entry(lines, AT(64), "spared");
}

TEST(a_host_that_can_open_no_file_still_has_its_lines_voided) {
    open_sinks(PERFMAP_SINK_PERFMAP);
    publish_many(0, 1);
    retire_many(1, PAST_REMEMBERING);
    struct rlimit old = set_limit(RLIMIT_NOFILE, 0);
    publish_many(0, 2);
    must(perfmap_retire(fixture.map, AT(0)));
    must(perfmap_publish(fixture.map, "reused", AT(8), 16));
    setrlimit(RLIMIT_NOFILE, &old);
    assert_int_equal(stats().errors, 0);
    assert_disjoint(read_perf_map(getpid()));
    assert_entry(read_perf_map(getpid()), AT(8), "reused");
}
