/* Work for bpftrace and strace, and for folders that fail. */
#include "tests/perfmap/guest/guest.h"

/* Function N is called N + 1 times. */
void run_names(void) {
    static char long_name[4001];
    memset(long_name, 'n', 4000);
    const char *names[] = {"twice",      "twice",    "twice#2",    "a",        "new\nline",
                           "semi;colon", "\xff\xfe", long_name,    "123",      "operator+",
                           "any*",       "v[0]",     "say \"hi\"", "f.part.0", "Group::name",
                           "a-b.c$d",    "empty"};
    enum {
        COUNT = sizeof names / sizeof *names
    };
    void *entries[COUNT + 1];
    for (uint32_t i = 0; i < COUNT - 1; i++)
        entries[i] = install_constant(map, names[i], i);
    must(perfmap_install(map, names[COUNT - 1], NULL, 0, &entries[COUNT - 1]));
    uint8_t *page = entries[COUNT] = map_code_pages((size_t)getpagesize());
    write_code(page, code_constant(0));
    must(perfmap_publish(map, "adopted", page, 32));
    must(perfmap_handle_faults(map, PERFMAP_FAULTS_LIBRARY));
    must(perfmap_adopt_pages(map, page, (size_t)getpagesize()));
    for (size_t i = 0; i <= COUNT; i++)
        print_probe_point(entries[i]);
    wait_for_scenario();
    printf("%u\n", call_constant(install_constant(map, "on a probed page", 77)));
    for (size_t i = 0; i <= COUNT; i++)
        for (size_t call = 0; call <= i; call++)
            call_constant(entries[i]);
    wait_for_scenario();
}

void run_events(void) {
    wait_for_scenario();
    must(perfmap_publish(map, "Group::name", (void *)0x10000, 48));
    must(perfmap_retire(map, (void *)0x10000));
    wait_for_scenario();
}

/* The first round lets the library take the memory that it needs. */
void run_silent(void) {
    for (int round = 0; round < 3; round++) {
        puts("round");
        for (uintptr_t i = 0; i < 1000; i++)
            must(perfmap_publish(map, "function", (void *)(0x10000 + 16 * i), 16));
        for (uintptr_t i = 0; i < 1000; i++)
            must(perfmap_retire(map, (void *)(0x10000 + 16 * i)));
    }
    puts("round");
}

void run_filling(void) {
    uint32_t right = 0;
    for (uint32_t i = 0; i < 20000; i++)
        right += call_constant(install_constant(map, "function", i)) == i;
    struct perfmap_stats stats = {.size = sizeof stats};
    must(perfmap_get_stats(map, &stats));
    printf("{\"right\": %u, \"stopped\": %u, \"errors\": %lu}\n", right, stats.stopped_sinks,
           stats.errors);
}
