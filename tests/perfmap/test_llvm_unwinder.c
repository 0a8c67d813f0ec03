/* Runs unwinding.c under LLVM's libunwind, and counts that library's work. */
#include <dlfcn.h>

#include "tests/perfmap/fixture.h"

void unw_iterate_dwarf_unwind_cache(void (*visit)(uintptr_t, uintptr_t, uintptr_t, uintptr_t));

static bool is_counting;
static size_t visited, scans;

static void visit(uintptr_t start, uintptr_t end, uintptr_t fde, uintptr_t section) {
    (void)start, (void)end, (void)fde, (void)section;
    visited++;
}

/* Either kind of removal scans all frames. */
static void count_scan(const char *function, uintptr_t argument) {
    scans++;
    if (is_counting)
        unw_iterate_dwarf_unwind_cache(visit);
    ((void (*)(uintptr_t))dlsym(RTLD_NEXT, function))(argument);
}

void __deregister_frame(uintptr_t fde);
void __deregister_frame(uintptr_t fde) {
    count_scan(__func__, fde);
}

void __unw_remove_dynamic_eh_frame_section(uintptr_t start);
void __unw_remove_dynamic_eh_frame_section(uintptr_t start) {
    count_scan(__func__, start);
}

static size_t frames_known(void) {
    visited = 0;
    unw_iterate_dwarf_unwind_cache(visit);
    return visited;
}

TEST(retiring_visits_each_frame_a_few_times_and_leaves_none) {
    static const void *links[4000];
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    size_t before = frames_known();
    for (size_t i = 0; i < COUNT(links); i++)
        links[i] = install_link(map, "link", &link_details);
    assert_int_equal(frames_known(), before + COUNT(links));
    visited = 0, is_counting = true;
    for (size_t i = 0; i < COUNT(links); i++)
        must(perfmap_retire(map, links[i]));
    is_counting = false;
    assert_in_range(visited, COUNT(links), 4 * COUNT(links));
    assert_int_equal(frames_known(), before);
}

TEST(published_frames_share_scans_and_never_outstay_their_call) {
    static const void *codes[3200];
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    size_t before = frames_known();
    for (size_t i = 0; i < COUNT(codes); i++) {
        codes[i] = AT(64 * i);
        struct perfmap_symbol symbol = {
            .name = "link", .code = codes[i], .size = code_link().size, .details = &link_details};
        must(perfmap_publish_batch(map, &symbol, 1));
    }
    must(perfmap_retire(map, codes[0]));
    assert_int_equal(frames_known(), before + COUNT(codes) - 1);
    scans = 0;
    must(perfmap_retire_batch(map, codes + 1, COUNT(codes) - 1, 0));
    assert_int_equal(scans, COUNT(codes) / 32);
    assert_int_equal(frames_known(), before);
}
