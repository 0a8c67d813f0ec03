#include <string.h>

#include "profile/model/code_table.h"
#include "tests/support/unit.h"

static const struct code_symbol *load(struct code_table *table, uint64_t address, uint64_t size,
                                      uint64_t time, const char *name) {
    return code_table_load(table, &(struct code_load){.address = address,
                                                      .size = size,
                                                      .time = time,
                                                      .index = (uint32_t)time,
                                                      .symbol = name,
                                                      .symbol_length = strlen(name)});
}

static const char *name_at(const struct code_table *table, uint64_t address, uint64_t time) {
    const struct code_symbol *symbol = code_table_find(table, address, time);
    return symbol ? symbol->symbol : "-";
}

static void small_code_inside_freed_code_ends_all_of_it(G_GNUC_UNUSED void **state) {
    g_autoptr(CodeTable) table = code_table_new(SIZE_MAX);
    load(table, 0x1000, 256, 10, "A");
    load(table, 0x1040, 64, 20, "B");
    assert_string_equal(name_at(table, 0x1040, 9), "-");
    assert_string_equal(name_at(table, 0x1040, 19), "A");
    assert_string_equal(name_at(table, 0x10ff, 19), "A");
    assert_string_equal(name_at(table, 0x1040, 20), "B");
    assert_string_equal(name_at(table, 0x1000, 20), "-");
    assert_string_equal(name_at(table, 0x10ff, 20), "-");
}

static void a_load_dated_back_wins(G_GNUC_UNUSED void **state) {
    g_autoptr(CodeTable) table = code_table_new(SIZE_MAX);
    load(table, 0x1000, 256, 10, "old");
    code_table_retire(table, 0x1000, 30);
    load(table, 0x1010, 16, 20, "late");
    assert_string_equal(name_at(table, 0x1010, 25), "late");
    code_table_retire(table, 0x1010, 40);
    assert_string_equal(name_at(table, 0x1010, 25), "late");
    assert_string_equal(name_at(table, 0x1010, 15), "old");
}

static void impossible_ranges_are_refused(G_GNUC_UNUSED void **state) {
    g_autoptr(CodeTable) table = code_table_new(SIZE_MAX);
    assert_null(load(table, 0, 16, 1, "at zero"));
    assert_null(load(table, 0x1000, 0, 1, "empty"));
    assert_null(load(table, UINT64_MAX - 4, 16, 1, "wraps"));
    assert_int_equal(code_table_usage(table).live, 0);
}

static void forgotten_names_leave_their_addresses_in_little_room(G_GNUC_UNUSED void **state) {
    const size_t limit = 1000;
    g_autoptr(CodeTable) table = code_table_new(limit);
    for (uint64_t time = 1; time <= 1000; time++) {
        load(table, 0x1000 + time, 16, time, "churns");
        code_table_forget(table, time, FORGET_NAMES);
    }
    assert_false(code_table_usage(table).overflowed);
    assert_false(code_table_ever_had(table, 0x1000));
    assert_true(code_table_ever_had(table, 0x1001));

    for (uint64_t time = 2000; time < 3000; time++) {
        code_table_retire_all(table, time);
        code_table_forget(table, time, FORGET_NAMES);
        assert_non_null(load(table, time << 8, 16, time, "never reused"));
    }
    assert_in_range(code_table_usage(table).bytes, 1, limit);
}

static void at_the_limit_history_goes_before_live_code(G_GNUC_UNUSED void **state) {
    const size_t limit = 10000;
    g_autoptr(CodeTable) table = code_table_new(limit);
    load(table, 0x100, 16, 1, "stays");
    for (uint64_t time = 2; time < 1000; time++)
        load(table, 0x200, 16, time, "churns");
    struct code_table_usage usage = code_table_usage(table);
    assert_int_equal(usage.refused, 0);
    assert_in_range(usage.bytes, 1, limit);
    assert_string_equal(name_at(table, 0x100, 5), "stays");
    assert_true(usage.overflowed);
    uint64_t oldest_kept = 999 - usage.retired;
    assert_string_equal(name_at(table, 0x200, oldest_kept - 1), "-");
    assert_string_equal(name_at(table, 0x200, oldest_kept), "churns");

    g_autofree char *huge = g_strnfill(limit, 'x');
    assert_null(load(table, 0x100, 16, 2000, huge));
    assert_string_equal(name_at(table, 0x100, 2000), "-");
}

static void a_large_table_does_not_find_retired_code_again(G_GNUC_UNUSED void **state) {
    g_autoptr(CodeTable) table = code_table_new(SIZE_MAX);
    for (uint64_t i = 1; i <= 2000; i++)
        load(table, i << 32, 16, 1, "other");
    uint64_t time = 2;
    for (uint64_t size = 2; size < 8 << 20; size *= 4) {
        const uint64_t start = 0xfff, last = start + size - 1;
        load(table, start, size, time, "brief");
        assert_string_equal(name_at(table, start, time), "brief");
        assert_string_equal(name_at(table, last, time), "brief");
        code_table_retire(table, start, ++time);
        assert_string_equal(name_at(table, start, time), "-");
        assert_string_equal(name_at(table, last, time), "-");
    }
}

#define STEPS 3000
#define LOWEST 0xffc000
#define ROOM 0x8000

/* The model is a list: spans[time] is what was loaded at that time. */
static void end_overlapped(struct span *spans, uint64_t time, uint64_t address, uint64_t size) {
    for (struct span *old = spans; old < spans + time; old++)
        if (old->until == TIME_NEVER && old->address < address + size &&
            address < old->address + old->size)
            old->until = time;
}

static uint64_t loaded_at(const struct span *spans, uint64_t address, uint64_t time) {
    for (const struct span *span = spans; span <= spans + time; span++)
        if (address - span->address < span->size && time < span->until)
            return span->since;
    return 0;
}

static void compare_with_list(uint32_t seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(CodeTable) table = code_table_new(SIZE_MAX);
    g_autofree struct span *spans = g_new0(struct span, STEPS);
    for (uint64_t time = 1; time < STEPS; time++) {
        uint64_t address = LOWEST + g_rand_int(random) % ROOM;
        uint64_t size = 1 + g_rand_int(random) % (1u << g_rand_int(random) % seed);
        const struct span *victim = &spans[g_rand_int(random) % time];
        if (time % 4 == 0 && victim->until == TIME_NEVER) {
            assert_non_null(code_table_retire(table, victim->address, time));
            end_overlapped(spans, time, victim->address, 1);
            continue;
        }
        end_overlapped(spans, time, address, size);
        spans[time] = (struct span){address, size, time, TIME_NEVER};
        assert_non_null(load(table, address, size, time, "code"));
    }
    for (uint64_t forgotten = 0; forgotten < STEPS; forgotten += STEPS / 2) {
        code_table_forget(table, forgotten, FORGET_ALL);
        for (int i = 0; i < STEPS; i++) {
            const struct span *near = &spans[g_rand_int(random) % STEPS];
            uint64_t address = near->address - 1 + g_rand_int(random) % (near->size + 2);
            uint64_t time = forgotten + g_rand_int(random) % (STEPS - forgotten);
            const struct code_symbol *found = code_table_find(table, address, time);
            assert_int_equal(found ? found->index : 0, loaded_at(spans, address, time));
        }
    }
    size_t listed = 0;
    for (const struct code_symbol *symbol = code_table_next(table, 0); symbol; listed++) {
        assert_int_equal(spans[symbol->index].until, TIME_NEVER);
        symbol = code_table_next(table, symbol->span.address + symbol->span.size);
    }
    assert_int_equal(listed, code_table_usage(table).live);
}

static void random_histories_agree_with_a_list(G_GNUC_UNUSED void **state) {
    for (uint32_t seed = 1; seed < 16; seed += 4)
        compare_with_list(seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_code_inside_freed_code_ends_all_of_it),
        cmocka_unit_test(a_load_dated_back_wins),
        cmocka_unit_test(impossible_ranges_are_refused),
        cmocka_unit_test(forgotten_names_leave_their_addresses_in_little_room),
        cmocka_unit_test(at_the_limit_history_goes_before_live_code),
        cmocka_unit_test(a_large_table_does_not_find_retired_code_again),
        cmocka_unit_test(random_histories_agree_with_a_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
