/* Opening, publishing, asking and listening. The files beside this one add the other tests. */
#include "tests/perfmap/fixture.h"

TEST(a_published_symbol_is_in_every_file) {
    static const char code[] = "the code's bytes";
    must(perfmap_publish(open_sinks(0), "Group::name", code, sizeof code));
    assert_entry(read_perf_map(getpid()), code, "Group::name");
    assert_entry(read_journal(find_file("*.journal")), code, "Group::name");
    const struct entry *load = entry_at(read_jitdump(find_file("jit-*.dump")), code);
    assert_string_equal(load->name + sizeof "Group::name", code);
    assert_int_equal(stats().errors, 0);
}

TEST(lookup_covers_the_range_and_cuts_the_name) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    must(perfmap_publish(map, "large", AT(16), 1 << 20));
    struct perfmap_range range;
    char name[4];
    must(perfmap_lookup(map, AT(15 + (1 << 20)), &range, name, sizeof name));
    assert_true(range.code == AT(16) && range.size == 1 << 20);
    assert_string_equal(name, "lar");
    assert_int_equal(perfmap_lookup(map, AT(15), &range, NULL, 0), -ENOENT);
    assert_int_equal(perfmap_lookup(map, AT(16 + (1 << 20)), &range, NULL, 0), -ENOENT);
}

TEST(bad_calls_are_refused_and_change_nothing) {
    static char too_long[PERFMAP_NAME_MAX + 2];
    memset(too_long, 'a', PERFMAP_NAME_MAX + 1);
    struct perfmap *map = open_sinks(0);
    void *installed = install_constant(map, "installed", 1), *entry = NULL;
    assert_int_equal(perfmap_publish(NULL, "name", AT(0), 1), -EINVAL);
    assert_int_equal(perfmap_publish(map, "", AT(0), 1), -EINVAL);
    assert_int_equal(perfmap_publish(map, "name", NULL, 1), -EINVAL);
    assert_int_equal(perfmap_publish(map, too_long, AT(0), 1), -ENAMETOOLONG);
    assert_int_equal(perfmap_publish(map, "name", AT(0), SIZE_MAX), -E2BIG);
    assert_int_equal(perfmap_publish(map, "name", (void *)-8, 16), -EINVAL);
    assert_int_equal(perfmap_publish(map, "name", installed, 1), -EINVAL);
    assert_int_equal(perfmap_install(map, "name", NULL, 8, &entry), -EINVAL);
    assert_int_equal(perfmap_move(map, installed, AT(0)), -EINVAL);
    assert_int_equal(perfmap_retire(map, AT(0)), -ENOENT);
    struct perfmap_symbol batch[] = {{.name = "good", .code = AT(0), .size = 8}, {.code = AT(8)}};
    assert_int_equal(perfmap_publish_batch(map, batch, 2), -EINVAL);
    assert_null(entry);
    assert_int_equal(stats().sequence, 1);
}

TEST(bad_settings_are_refused) {
    static const char *const settings[][2] = {
        {"STUBSCOPE_SINKS", "perf"},
        {"STUBSCOPE_SINKS", "perfmap,"},
        {"STUBSCOPE_SINKS", "none,gdb"},
        {"STUBSCOPE_CODE_CACHE", "images"},
        {"STUBSCOPE_DISK_LIMIT", "-1"},
        {"STUBSCOPE_DISK_LIMIT", "1X"},
        {"STUBSCOPE_DISK_LIMIT", "99999999999999999G"},
    };
    for (size_t i = 0; i < COUNT(settings); i++) {
        setenv(settings[i][0], settings[i][1], 1);
        assert_int_equal(perfmap_open(NULL, &fixture.map), -EINVAL);
        unsetenv(settings[i][0]);
    }
    struct {
        struct perfmap_options known;
        uint64_t newer;
    } options = {{.size = sizeof options}, 1};
    assert_int_equal(perfmap_open(&options.known, &fixture.map), -EINVAL);
}

TEST(an_empty_symbol_takes_a_free_byte_only) {
    struct perfmap *map = open_sinks(0);
    must(perfmap_publish(map, "full", AT(0), 16));
    must(perfmap_publish(map, "empty", AT(0), 0));
    must(perfmap_publish(map, "empty", AT(16), 0));
    assert_string_equal(name_at(AT(0)), "full");
    assert_string_equal(name_at(AT(16)), "empty");
}

TEST(two_handles_share_one_set_of_files) {
    struct perfmap *first = open_sinks(PERFMAP_SINK_PERFMAP);
    void *entry = install_constant(first, "first", 1);
    struct perfmap *second = open_sinks(PERFMAP_SINK_JITDUMP);
    perfmap_close(first);
    must(perfmap_publish(second, "second", AT(0), 8));
    assert_int_equal(call_constant(entry), 1);
    assert_int_equal(read_perf_map(getpid()).count, 2);
    assert_int_equal(read_jitdump(find_file("jit-*.dump")).count, 2);
}

TEST(a_sink_that_starts_late_gets_what_is_live) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    for (size_t i = 0; i < 1000; i++)
        must(perfmap_publish(map, "early", AT(16 * i), 16));
    must(perfmap_retire(map, AT(0)));
    assert_null(find_file("*"));
    must(perfmap_enable_sinks(map, PERFMAP_SINKS_DEFAULT | PERFMAP_SINK_GDB));
    must(perfmap_enable_sinks(map, PERFMAP_SINKS_DEFAULT));
    assert_int_equal(read_perf_map(getpid()).count, 999);
    assert_int_equal(read_jitdump(find_file("jit-*.dump")).count, 999);
    assert_int_equal(read_journal(find_file("*.journal")).count, 999);
}

static char heard[256];
static uint64_t heard_time_ns;

static void note(void *context, const struct perfmap_event *event) {
    size_t length = strlen(heard);
    snprintf(heard + length, sizeof heard - length, "%c%d:%s/%s#%u ",
             event->type == PERFMAP_EVENT_LOAD ? '+' : '-', (int)event->sequence,
             event->symbol.group ?: "", event->symbol.name, event->symbol.index);
    heard_time_ns = event->symbol.time_ns;
    assert_int_equal(perfmap_sync(context), -EDEADLK);
}

TEST(listeners_hear_new_events_and_replays) {
    struct perfmap *map = open_sinks(0);
    must(perfmap_publish(map, "old", AT(64), 8));
    must(perfmap_subscribe(map, note, map));
    struct perfmap_symbol symbol = {.group = "G", .name = "new", .code = AT(32), .size = 8};
    must(perfmap_publish_batch(map, &symbol, 1));
    must(perfmap_move(map, AT(32), AT(0)));
    must(perfmap_unsubscribe(map, note, map));
    must(perfmap_publish(map, "unheard", AT(128), 8));
    must(perfmap_replay(map, note, map));
    assert_string_equal(heard, "+2:G/new#2 -3:G/new#2 +4:G/new#2 "
                               "+4:G/new#2 +1:/old#1 +5:/unheard#4 ");
}

TEST(a_late_report_never_precedes_what_it_replaces) {
    struct perfmap *map = open_sinks(0);
    must(perfmap_subscribe(map, note, map));
    struct perfmap_symbol symbol = {.name = "late", .code = AT(0), .size = 8, .time_ns = 500};
    must(perfmap_publish_batch(map, &symbol, 1));
    assert_int_equal(heard_time_ns, 500);
    symbol.time_ns = 100;
    must(perfmap_publish_batch(map, &symbol, 1));
    assert_int_equal(heard_time_ns, 501);
    heard[0] = '\0';
}

TEST(packed_code_loses_unwind_records_and_spaced_code_keeps_them) {
    struct perfmap *map = open_sinks(PERFMAP_SINK_JITDUMP);
    size_t gap = perfmap_unwind_gap(&link_details);
    struct perfmap_symbol symbols[4];
    const size_t offsets[] = {0, 32, 64, 96 + gap};
    for (size_t i = 0; i < COUNT(symbols); i++)
        symbols[i] = (struct perfmap_symbol){
            .name = "link", .code = AT(offsets[i]), .size = 32, .details = &link_details};
    must(perfmap_publish_batch(map, symbols, COUNT(symbols)));
    install_link(map, "one", &link_details);
    install_link(map, "two", &link_details);
    assert_int_equal(stats().unwind_left_out, 2);
    assert_int_equal(read_jitdump(find_file("jit-*.dump")).unwind_records, 4);
}
