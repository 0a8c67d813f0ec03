#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "tests/perfmap/fixture.h"

static const enum perfmap_code_cache modes[] = {PERFMAP_CACHE_IMAGE, PERFMAP_CACHE_ANONYMOUS};
static const uint8_t filler[64 << 10];

static void *install_filler(size_t size) {
    void *entry;
    must(perfmap_install(fixture.map, "filler", filler, size, &entry));
    return entry;
}

static void *commit_constant(struct perfmap_reservation *reservation, uint32_t value) {
    struct code code = code_constant(value);
    memcpy(reservation->writable + 16, code.bytes, code.size);
    uint8_t *entry = reservation->code + 16;
    struct perfmap_symbol symbol = {.name = "committed", .code = entry, .size = code.size};
    must(perfmap_commit(fixture.map, reservation, 16 + code.size, &symbol, 1));
    return entry;
}

TEST(installed_and_committed_code_runs_in_both_modes) {
    skip_under_qemu("cannot map anonymous memory twice");
    for (size_t i = 0; i < COUNT(modes); i++) {
        struct perfmap *map = open_with((struct perfmap_options){.code_cache = modes[i]});
        struct perfmap_reservation first, second;
        must(perfmap_reserve(map, 100, &first));
        must(perfmap_reserve(map, 100000, &second));
        assert_int_equal(call_constant(commit_constant(&second, 2)), 2);
        char *entry = commit_constant(&first, 1);
        assert_int_equal(call_constant(entry), 1);
        char *behind = install_constant(map, "behind", 3);
        assert_int_equal(call_constant(behind), 3);
        assert_in_range(behind - entry, 100, 2000);
        void *empty;
        must(perfmap_install(map, "empty", NULL, 0, &empty));
        call_constant(empty);
        struct perfmap_probe_point point;
        assert_int_equal(perfmap_probe_point(map, entry, &point), i ? -ENOTSUP : 0);
        assert_int_equal(stats().code_cache, modes[i]);
        close_map();
    }
}

TEST(a_bad_commit_ends_its_reservation) {
    struct perfmap *map = open_sinks(0);
    struct perfmap_reservation reservation;
    must(perfmap_reserve(map, 64, &reservation));
    struct perfmap_symbol outside = {.name = "outside", .code = reservation.code + 8, .size = 32};
    assert_int_equal(perfmap_commit(map, &reservation, 32, &outside, 1), -EINVAL);
    assert_int_equal(perfmap_commit(map, &reservation, 64, &outside, 1), -EINVAL);
    perfmap_cancel(map, &reservation);
    assert_int_equal(stats().cache_bytes + stats().live_symbols, 0);
}

TEST(a_full_cache_says_so_and_recovers) {
    struct perfmap *map = open_with((struct perfmap_options){.cache_limit = 4096});
    void *entry = install_filler(4096);
    struct perfmap_reservation reservation;
    assert_int_equal(perfmap_install(map, "more", filler, 1, &entry), -ENOSPC);
    assert_int_equal(perfmap_reserve(map, 1, &reservation), -ENOSPC);
    must(perfmap_retire(map, entry));
    assert_int_equal(call_constant(install_constant(map, "more", 5)), 5);
}

static void count_flush(void *context, const void *code, size_t size) {
    *(size_t *)context += size;
    __builtin___clear_cache((char *)code, (char *)code + size);
}

TEST(the_flush_hook_sees_each_commit) {
    size_t flushed = 0;
    must(perfmap_set_flush_hook(open_sinks(0), count_flush, &flushed));
    install_filler(64);
    must(perfmap_set_flush_hook(fixture.map, NULL, NULL));
    install_filler(64);
    assert_int_equal(flushed, 64);
}

/* A debugger's breakpoint, which is written this way, copies the page as a uprobe does. */
TEST(a_commit_repairs_a_page_that_was_copied) {
    struct perfmap *map = open_sinks(0);
    uint8_t *first = install_constant(map, "first", 1);
    int memory = open("/proc/self/mem", O_WRONLY);
    bool copied = pwrite(memory, "\x7f", 1, (off_t)first) == 1;
    close(memory);
    if (!copied)
        skip_because("this kernel forbids writing through /proc/self/mem");
    assert_int_equal(call_constant(install_constant(map, "second", 2)), 2);
    assert_int_equal(stats().repairs, 1);
    assert_int_equal(first[0], 0x7f);
}

TEST(retired_pages_go_back_and_their_neighbours_stay) {
    skip_under_qemu("ignores MADV_REMOVE");
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    const void *fillers[64];
    void *kept[COUNT(fillers)];
    for (uint32_t i = 0; i < COUNT(fillers); i++) {
        fillers[i] = install_filler(sizeof filler);
        kept[i] = i % 8 ? NULL : install_constant(map, "kept", i);
    }
    uint64_t before = bytes_on_disk();
    must(perfmap_retire_batch(map, fillers, COUNT(fillers), 0));
    must(perfmap_sync(map));
    assert_in_range(bytes_on_disk(), 0, before / 3);
    for (size_t i = 0; i < COUNT(fillers); i += 8)
        assert_int_equal(call_constant(kept[i]), i);
}

TEST(a_new_image_avoids_a_dead_ones_addresses_when_the_room_below_is_taken) {
    skip_under_qemu("cannot map anonymous memory twice");
    struct perfmap_options options = {.code_cache = PERFMAP_CACHE_ANONYMOUS};
    open_with(options);
    char *dead = install_filler(16);
    void *below = mmap(dead - getpagesize(), 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    close_map();
    open_with(options);
    assert_true((uintptr_t)install_filler(16) < (uintptr_t)dead);
    munmap(below, 1);
}

TEST(at_the_disk_limit_history_goes_and_live_code_stays_named) {
    skip_under_qemu("ignores MADV_REMOVE");
    enum {
        LIMIT = 2 << 20,
        CYCLES = 60000,
        KEEP_ONE_IN = 6000
    };
    struct perfmap *map = open_with((struct perfmap_options){.disk_limit = LIMIT});
    void *kept[CYCLES / KEEP_ONE_IN];
    for (uint32_t i = 0; i < CYCLES; i++) {
        if (i % KEEP_ONE_IN == 0)
            kept[i / KEEP_ONE_IN] = install_constant(map, "kept one", i);
        must(perfmap_retire(map, install_filler(100)));
        if (i % 500 == 0)
            assert_in_range(bytes_on_disk(), 0, LIMIT);
    }
    assert_true(stats().history_drops > 3);
    assert_int_equal(stats().errors, 0);
    for (size_t i = 0; i < COUNT(kept); i++) {
        struct perfmap_probe_point point;
        must(perfmap_probe_point(map, kept[i], &point));
        assert_memory_equal(point.symbol, "kept_one#", 9);
        assert_int_equal(call_constant(kept[i]), i * KEEP_ONE_IN);
        assert_entry(read_perf_map(getpid()), kept[i], "kept one");
        assert_entry(read_jitdump(find_file("jit-*.dump")), kept[i], "kept one");
    }
    assert_int_equal(read_journal(find_file("*.journal")).count, COUNT(kept));
}

TEST(live_code_past_the_disk_limit_is_reported_once) {
    open_with((struct perfmap_options){.disk_limit = 1 << 20});
    for (size_t i = 0; i < 40; i++)
        install_filler(sizeof filler);
    assert_non_null(find_file("*-40.elf"));
    assert_int_equal(read_perf_map(getpid()).count, 40);
    assert_true(stats().errors == 1 && stats().last_error == -EDQUOT);
}

TEST(the_disk_limit_holds_again_once_most_code_is_retired) {
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JITDUMP, .disk_limit = 1 << 20});
    for (size_t i = 0; i < 4; i++)
        must(perfmap_publish(fixture.map, "large", AT(i << 20), 600 << 10));
    for (size_t i = 0; i < 3; i++)
        must(perfmap_retire(fixture.map, AT(i << 20)));
    assert_in_range(stats().disk_bytes, 0, 1 << 20);
}

TEST(the_disk_limit_holds_while_live_code_takes_most_of_it) {
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JITDUMP, .disk_limit = 1 << 20});
    must(perfmap_publish(fixture.map, "large", AT(0), 900 << 10));
    for (size_t i = 0; i < 40; i++) {
        must(perfmap_publish(fixture.map, "replaced", AT(1 << 20), 10 << 10));
        assert_in_range(stats().disk_bytes, 0, 1 << 20);
    }
}

static void release_on_fault(int number, siginfo_t *fault, void *context) {
    (void)number, (void)context;
    must(perfmap_release_page(fixture.map, fault->si_addr));
}

TEST(adopted_pages_take_probes_until_they_are_written_to) {
    struct perfmap *map = open_sinks(0);
    size_t page = (size_t)getpagesize();
    uint8_t *pages = map_code_pages(3 * page);
    write_code(pages, code_constant(1));
    write_code(pages + page, code_constant(2));
    must(perfmap_publish(map, "before", pages, 32));
    must(perfmap_handle_faults(map, PERFMAP_FAULTS_CALLER));
    must(perfmap_adopt_pages(map, pages, 2 * page));
    must(perfmap_publish(map, "after", pages + page, 2 * page));
    struct perfmap_probe_point before, after;
    must(perfmap_probe_point(map, pages, &before));
    must(perfmap_probe_point(map, pages + page, &after));
    assert_string_equal(before.symbol, "before");
    assert_int_equal(after.offset - before.offset, page);
    assert_int_equal(perfmap_release_page(map, pages + 2 * page), -ENOENT);

    struct sigaction old, handler = {.sa_sigaction = release_on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &handler, &old);
    *(volatile uint8_t *)(pages + 100) = 7;
    sigaction(SIGSEGV, &old, NULL);
    assert_int_equal(call_constant(pages) + call_constant(pages + page) + pages[100], 10);
    must(perfmap_adopt_pages(map, pages, 2 * page));
    assert_int_equal(perfmap_probe_point(map, pages, &before), -ENOTSUP);
    must(perfmap_probe_point(map, pages + page, &after));
    assert_int_equal(read_journal(find_file("*.journal")).count, 2);
    close_map();
    write_code(pages + page, code_constant(3));
    assert_int_equal(call_constant(pages + page), 3);
    munmap(pages, 3 * page);
}
