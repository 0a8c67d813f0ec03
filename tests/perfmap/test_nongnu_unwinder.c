/* Runs unwinding.c under libunwind.so.8, and looks at that library's list. */
#include "tests/perfmap/fixture.h"

struct dyn_info {
    const struct dyn_info *next, *prev;
};

const struct {
    uint32_t version, generation;
    const struct dyn_info *first;
} * _U_dyn_info_list_addr(void);

static size_t frames_known(void) {
    size_t count = 0;
    for (const struct dyn_info *info = _U_dyn_info_list_addr()->first; info; info = info->next) {
        assert_true(!info->next || info->next->prev == info);
        count++;
    }
    return count;
}

TEST(each_retirement_shortens_the_list_by_one) {
    const void *links[100];
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    for (size_t i = 0; i < COUNT(links); i++)
        links[i] = install_link(map, "link", &link_details);
    for (size_t i = 0; i < COUNT(links); i++) {
        assert_int_equal(frames_known(), 2 + COUNT(links) - i);
        must(perfmap_retire(map, links[i * 7 % COUNT(links)]));
    }
    assert_int_equal(frames_known(), 2);
}
