#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "tests/perfmap/fixture.h"
#include "tests/perfmap/thrower.h"

TEST(an_exception_passes_through_installed_published_and_moved_code) {
    struct perfmap *map = open_sinks(0);
    link_fn *installed = install_link(map, "installed", &link_details);
    uint8_t *pages = map_code_pages(8192);
    write_code(pages, code_link());
    write_code(pages + 4096, code_link());
    struct perfmap_symbol symbol = {
        .name = "published", .code = pages, .size = code_link().size, .details = &link_details};
    must(perfmap_publish_batch(map, &symbol, 1));
    assert_int_equal(throw_through(installed, (link_fn *)pages, 1), 1);
    must(perfmap_move(map, pages, pages + 4096));
    assert_int_equal(throw_through((link_fn *)(pages + 4096), installed, 2), 2);
    munmap(pages, 8192);
}

/* code_link's frame as a compiler would write it: a "zR" CIE, an FDE and a zero word. */
/* clang-format off */
static const uint8_t link_eh_frame[] = {
#if defined(__x86_64__)
    20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
    20, 0, 0, 0, 28, 0, 0, 0, 0, 0, 0, 0, 18, 0, 0, 0, 0, 0x44, 0x0e, 48, 0x4d, 0x0e, 8, 0,
#else
    20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 4, 0x78, 30, 1, 0x1b, 0x0c, 31, 0, 0, 0, 0, 0,
    20, 0, 0, 0, 28, 0, 0, 0, 0, 0, 0, 0, 20, 0, 0, 0, 0, 0x41, 0x0e, 48, 0x9e, 6, 0, 0,
#endif
    0, 0, 0, 0,
};
/* clang-format on */

TEST(raw_eh_frame_unwinds_and_a_cut_one_is_refused) {
    struct perfmap_details details = {
        .size = sizeof details, .eh_frame = link_eh_frame, .eh_frame_size = sizeof link_eh_frame};
    link_fn *link = install_link(open_sinks(0), "raw", &details);
    assert_int_equal(throw_through(link, link, 3), 3);
    struct perfmap_symbol symbol = {.name = "cut", .code = AT(0), .size = 32, .details = &details};
    for (details.eh_frame_size = 0; details.eh_frame_size < 48; details.eh_frame_size++)
        assert_int_equal(perfmap_publish_batch(fixture.map, &symbol, 1), -EINVAL);
}

/* Were removal quadratic, this would take minutes. */
TEST(forty_thousand_frames_go_oldest_first) {
    static link_fn *links[40000];
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    for (size_t i = 0; i < COUNT(links); i++)
        links[i] = install_link(map, "link", &link_details);
    for (size_t i = 0; i < COUNT(links); i++) {
        if (i % 4000 == 0)
            assert_int_equal(throw_through(links[i], links[COUNT(links) - 1], 4), 4);
        must(perfmap_retire(map, (const void *)links[i]));
    }
    assert_int_equal(stats().cache_bytes + stats().errors, 0);
}

TEST(new_rules_replace_the_old_at_one_address) {
    static const struct perfmap_frame_step root[] = {
        {0, PERFMAP_FRAME_LOST, PERFMAP_REG_RETURN, 0}};
    const struct perfmap_details wrong = {
        .size = sizeof wrong, .frame = root, .frame_step_count = 1};
    uint8_t *page = map_code_pages(4096);
    write_code(page, code_link());
    struct perfmap_symbol symbol = {
        .name = "link", .code = page, .size = code_link().size, .details = &wrong};
    must(perfmap_publish_batch(open_sinks(PERFMAP_SINKS_NONE), &symbol, 1));
    symbol.details = &link_details;
    must(perfmap_publish_batch(fixture.map, &symbol, 1));
    assert_int_equal(throw_through((link_fn *)page, (link_fn *)page, 6), 6);
    munmap(page, 4096);
}

static atomic_int caught;

static void *keep_throwing(void *link) {
    while (caught < 2000)
        caught += throw_through((link_fn *)link, (link_fn *)link, 1);
    return NULL;
}

TEST(exceptions_pass_while_other_code_comes_and_goes) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    pthread_t thread;
    must(pthread_create(&thread, NULL, keep_throwing, install_link(map, "stays", &link_details)));
    while (pthread_tryjoin_np(thread, NULL) == EBUSY) {
        const void *links[8];
        for (size_t i = 0; i < COUNT(links); i++)
            links[i] = install_link(map, "goes", &link_details);
        must(perfmap_retire_batch(map, links, COUNT(links), 0));
    }
    assert_int_equal(caught, 2000);
}

TEST(exceptions_between_installs_pile_up_no_tables) {
    enum {
        LINKS = 400
    };
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    size_t before = mallinfo2().uordblks;
    for (size_t i = 0; i < LINKS; i++) {
        link_fn *link = install_link(map, "link", &link_details);
        assert_int_equal(throw_through(link, link, 5), 5);
    }
    assert_true(mallinfo2().uordblks < before + LINKS * 1024UL);
}
