/* What replaces a name is published before the call returns, so that a killed node leaves no wrong
 * one. */
#include <string.h>

#include "tests/support/unit.h"
#include "v8/agent/publisher.h"

enum {
    OLD_SIZE = 8,
    NEW_SIZE = 1024,
    SLOT = 2 * NEW_SIZE
};

/* Where the old one begins, from the start of the new one. */
static const int offsets[] = {1 - OLD_SIZE, 0, 40, 300, NEW_SIZE - OLD_SIZE - 1, NEW_SIZE - 1};
static char heap[(COUNT_OF(offsets) + 1) * SLOT];
static struct perfmap *map;

static void code_replaces_any_that_it_overlaps_at_once(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        const char *code = heap + (i + 1) * SLOT;
        assert_int_equal(perfmap_publish(map, "old", code + offsets[i], OLD_SIZE), 0);
        struct perfmap_symbol symbol = {.name = strdup("new"), .code = code, .size = NEW_SIZE};
        publisher_add_symbol(symbol, (struct source){0});
        char name[8];
        assert_int_equal(perfmap_lookup(map, code, NULL, name, sizeof name), 0);
        assert_string_equal(name, "new");
    }
}

/* The perf map and the jitdump keep a retired name until new code is published there. */
static void code_takes_the_place_of_a_retired_name_at_once(void **state) {
    (void)state;
    static char space[2 * NEW_SIZE];
    assert_int_equal(perfmap_publish(map, "old", space, NEW_SIZE), 0);
    publisher_move_symbol(space, space + NEW_SIZE, NEW_SIZE);
    /* Where it was before it moved, on its start, and then on the rest of it. */
    const char *places[] = {space, space + NEW_SIZE, space + NEW_SIZE + OLD_SIZE};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct perfmap_symbol symbol = {.name = strdup("new"), .code = places[i], .size = OLD_SIZE};
        publisher_add_symbol(symbol, (struct source){0});
        assert_true(publisher_has_symbol(places[i], OLD_SIZE));
    }
}

static void bytecode_replaces_any_that_it_overlaps_at_once(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        uint64_t id = (i + 1) * SLOT;
        struct perfmap_function old = {.name = "old", .id = id + offsets[i], .id_count = OLD_SIZE};
        assert_int_equal(perfmap_publish_functions(map, &old, 1), 0);
        struct perfmap_function function = {.name = strdup("new"), .id = id, .id_count = NEW_SIZE};
        publisher_add_function(function, (struct source){0});
        char name[8];
        assert_int_equal(perfmap_lookup_function(map, id, NULL, name, sizeof name), 0);
        assert_string_equal(name, "new");
    }
}

static int start_publisher(void **state) {
    (void)state;
    struct perfmap_options options = {.size = sizeof options, .sinks = PERFMAP_SINKS_NONE};
    assert_int_equal(perfmap_open(&options, &map), 0);
    publisher_start(map);
    return 0;
}

/* Nothing waits to be published by now, so the publisher's thread does not touch the map. */
static int close_map(void **state) {
    (void)state;
    perfmap_close(map);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_replaces_any_that_it_overlaps_at_once),
        cmocka_unit_test(code_takes_the_place_of_a_retired_name_at_once),
        cmocka_unit_test(bytecode_replaces_any_that_it_overlaps_at_once),
    };
    return cmocka_run_group_tests(tests, start_publisher, close_map);
}
