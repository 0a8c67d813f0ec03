/* Work for perf, gdb and the unwinders. */
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/perfmap/guest/guest.h"

static void spin_for(const void *entry, int milliseconds) {
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        ((spin_fn *)entry)(500000);
}

static void *install_spin(const char *name) {
    struct code code = code_spin();
    void *entry;
    must(perfmap_install(map, name, code.bytes, code.size, &entry));
    return entry;
}

static void publish_and_spin(const char *name, uint8_t *at, size_t size) {
    write_code(at, code_spin());
    must(perfmap_publish(map, name, at, size));
    spin_for(at, 60);
}

static void busy_leaf(const struct link *rest) {
    (void)rest;
    for (volatile int i = 0; i < 500000; i++) {
    }
}

/* The outer two are committed in the reverse order of their addresses. */
static void call_chain(link_fn *leaf, const struct perfmap_details *details, int milliseconds) {
    struct code code = details ? code_link() : code_link_with_frame_pointer();
    struct perfmap_reservation reservations[2];
    struct link chain[4] = {[3] = {leaf}};
    must(perfmap_reserve(map, code.size, &reservations[0]));
    must(perfmap_reserve(map, code.size, &reservations[1]));
    chain[2].call = install_link(map, "inner", details);
    for (int i = 1; i >= 0; i--) {
        memcpy(reservations[i].writable, code.bytes, code.size);
        chain[i].call = (link_fn *)reservations[i].code;
        struct perfmap_symbol symbol = {.group = "Chain",
                                        .name = i ? "middle" : "outer",
                                        .code = reservations[i].code,
                                        .size = code.size,
                                        .details = details};
        must(perfmap_commit(map, &reservations[i], code.size, &symbol, 1));
    }
    clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
    do
        chain[0].call(chain + 1);
    while (clock() < end);
}

void run_chain(void) {
    call_chain(busy_leaf, &link_details, 100);
}

void run_chain_with_frame_pointers(void) {
    call_chain(busy_leaf, NULL, 100);
}

static void print_backtrace(const struct link *rest) {
    (void)rest;
    void *frames[16];
    for (int i = 0, count = backtrace(frames, 16); i < count; i++) {
        char name[32] = "native";
        perfmap_lookup(map, frames[i], NULL, name, sizeof name);
        puts(name);
    }
}

/* It is LLVM's in the program that links that. */
extern int _Unwind_Backtrace(int (*visit)(void *frame, void *context), void *context);
extern uintptr_t _Unwind_GetIP(void *frame);

static int print_frame(void *frame, void *context) {
    char name[32] = "native";
    perfmap_lookup(map, (const void *)_Unwind_GetIP(frame), NULL, name, sizeof name);
    fprintf(context, "%s\n", name);
    return 0;
}

static void print_both_backtraces(const struct link *rest) {
    print_backtrace(rest);
    puts("--");
    _Unwind_Backtrace(print_frame, stdout);
}

void run_backtrace(void) {
    call_chain(print_both_backtraces, &link_details, 0);
}

void run_debugged(void) {
    struct code code = code_constant(1);
    struct perfmap_symbol pair[] = {{.name = "short_lived", .code = code.bytes, .size = code.size},
                                    {.name = "long_lived", .code = code.bytes, .size = code.size}};
    void *entries[2];
    must(perfmap_install_batch(map, pair, 2, entries));
    must(perfmap_retire(map, entries[0]));
    call_chain(busy_leaf, &link_details, 0);
    printf("after the breakpoint: %u\n", call_constant(install_constant(map, "later", 77)));
}

/* No installed header declares it. */
const void *_Unwind_Find_FDE(void *code, uintptr_t bases[3]);

/* As a JVM publishes: one symbol a call, in its own memory. */
void run_for_tools(void) {
    enum {
        LINKS = 300,
        APART = 64
    };
    uint8_t *pages = map_code_pages((size_t)LINKS * APART);
    for (size_t i = 0; i < LINKS; i++) {
        char name[32];
        snprintf(name, sizeof name, "link_%zu", i);
        write_code(pages + i * APART, code_link());
        const struct perfmap_symbol symbol = {.name = name,
                                              .code = pages + i * APART,
                                              .size = code_link().size,
                                              .flags = PERFMAP_UNWIND_FOR_TOOLS,
                                              .details = &link_details};
        must(perfmap_publish_batch(map, &symbol, 1));
        if (i % 3 == 2)
            must(perfmap_retire(map, pages + i / 2 * APART));
    }
    uintptr_t bases[3];
    printf("libgcc has %s\n", _Unwind_Find_FDE(pages, bases) ? "the rules" : "no rules");
    const struct link chain[] = {{(link_fn *)(pages + (size_t)(LINKS - 1) * APART)},
                                 {(link_fn *)(pages + (size_t)3 * APART)},
                                 {busy_leaf}};
    ((link_fn *)pages)(chain);
}

void run_capped(void) {
    link_fn *early = install_link(map, "early", &link_details);
    struct perfmap_stats stats = {.size = sizeof stats};
    while (stats.history_drops < 2) {
        must(perfmap_retire(map, (const void *)install_link(map, "short_lived", &link_details)));
        must(perfmap_get_stats(map, &stats));
    }
    const struct link chain[] = {{install_link(map, "late", &link_details)}, {busy_leaf}};
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        early(chain);
}

void run_reuse(void) {
    size_t page = (size_t)getpagesize();
    uint8_t *pages = map_code_pages(2 * page);
    publish_and_spin("first", pages, 256);
    must(perfmap_retire(map, pages));
    publish_and_spin("second", pages + 64, 64);
    /* The kernel merges this page into the mapping again, and tells perf of the whole. */
    mprotect(pages + page, page, PROT_READ);
    mprotect(pages + page, page, PROT_READ | PROT_WRITE | PROT_EXEC);
    spin_for(pages + 64, 60);
}

void run_forked(void) {
    void *inherited = install_spin("inherited");
    if (fork() == 0) {
        spin_for(install_spin("of_the_child"), 60);
        spin_for(inherited, 60);
        _exit(0);
    }
    must(perfmap_retire(map, inherited));
    wait(NULL);
}

void run_adopted(void) {
    size_t page = (size_t)getpagesize();
    uint8_t *pages = map_code_pages(2 * page);
    write_code(pages + page, code_spin());
    write_code(pages + page + 64, code_spin());
    must(perfmap_publish(map, "straddling", pages, page + 64));
    must(perfmap_publish(map, "replaced", pages + page + 64, 64));
    must(perfmap_handle_faults(map, PERFMAP_FAULTS_LIBRARY));
    must(perfmap_adopt_pages(map, pages + page, page));
    must(perfmap_publish(map, "adopted", pages + page + 64, 32));
    spin_for(pages + page, 60);
    spin_for(pages + page + 64, 60);
    must(perfmap_release_page(map, pages + page));
    publish_and_spin("released", pages + page + 128, 32);
}

void run_killed(void) {
    static char long_name[4001];
    memset(long_name, 'n', 4000);
    const char *names[] = {"a", "b", "new\nline", "semi;colon", "\xff\xfe", long_name};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        spin_for(install_spin(names[i]), 25);
    raise(SIGKILL);
}
