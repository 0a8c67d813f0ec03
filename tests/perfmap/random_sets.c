/* Random calls beside a plain model, after which every reader must agree with the model. */
#include "tests/perfmap/fixture.h"

enum {
    SEEDS = 12,
    STEPS = 1200,
    LARGEST_BATCH = 8
};

static struct modelled {
    uintptr_t start;
    size_t size;
    char name[48];
} model[STEPS * LARGEST_BATCH];
static size_t model_count;
static unsigned short seed[3];

static size_t below(size_t limit) {
    return (size_t)nrand48(seed) % limit;
}

/* Dense clusters, far apart, so that the index both splits and skips levels. */
static uintptr_t random_address(size_t spread) {
    return (uintptr_t)AT(((uintptr_t)below(3) << (20 + 7 * below(2))) + below(spread));
}

static void model_add(struct modelled added) {
    for (size_t i = model_count; i-- > 0;)
        if (model[i].start < added.start + added.size &&
            added.start < model[i].start + model[i].size)
            model[i] = model[--model_count];
    model[model_count++] = added;
}

static void publish_random_batch(size_t spread, size_t step) {
    struct modelled batch[LARGEST_BATCH];
    struct perfmap_symbol symbols[LARGEST_BATCH];
    size_t count = 1 + below(LARGEST_BATCH);
    for (size_t i = 0; i < count; i++) {
        bool in_order = i && below(2);
        batch[i].start = in_order ? batch[i - 1].start + batch[i - 1].size : random_address(spread);
        batch[i].size = 1 + below(below(400) ? 100 : 70000);
        snprintf(batch[i].name, sizeof batch[i].name, "f%0*u.%u", (int)below(24), (unsigned)step,
                 (unsigned)i);
        symbols[i] = (struct perfmap_symbol){
            .name = batch[i].name, .code = (void *)batch[i].start, .size = batch[i].size};
        model_add(batch[i]);
    }
    must(perfmap_publish_batch(fixture.map, symbols, count));
}

static void take_random_step(size_t spread, size_t step) {
    size_t choice = model_count ? below(4) : 0;
    if (choice < 2) {
        publish_random_batch(spread, step);
        return;
    }
    size_t at = below(model_count);
    struct modelled chosen = model[at];
    const void *from = (const void *)chosen.start;
    model[at] = model[--model_count];
    if (choice == 2) {
        must(perfmap_retire(fixture.map, from));
    } else {
        chosen.start = random_address(spread);
        must(perfmap_move(fixture.map, from, (const void *)chosen.start));
        model_add(chosen);
    }
}

static void assert_lookup_agrees(uintptr_t address) {
    struct modelled expected = {0};
    for (size_t i = 0; i < model_count; i++)
        if (address - model[i].start < model[i].size)
            expected = model[i];
    struct perfmap_range range = {0};
    perfmap_lookup(fixture.map, (const void *)address, &range, NULL, 0);
    assert_true((uintptr_t)range.code == expected.start && range.size == expected.size);
    assert_string_equal(name_at((const void *)address), expected.name);
}

static void assert_holds_model(struct entries entries) {
    for (size_t i = 0; i < model_count; i++) {
        assert_entry(entries, (const void *)model[i].start, model[i].name);
        assert_int_equal(entry_at(entries, (const void *)model[i].start)->size, model[i].size);
    }
}

TEST(random_sets_read_back_as_they_were_published) {
    for (int run = 0; run < SEEDS; run++) {
        memset(seed, run, sizeof seed);
        model_count = 0;
        size_t spread = (size_t)512 << run;
        open_with((struct perfmap_options){.sinks = PERFMAP_SINKS_DEFAULT |
                                                    (run % 4 ? 0 : PERFMAP_SINK_GDB),
                                           .disk_limit = run % 3 ? 0 : 512 << 10});
        for (size_t step = 0; step < STEPS; step++) {
            take_random_step(spread, step);
            assert_lookup_agrees(random_address(spread));
            const struct modelled *some = &model[below(model_count + 1)];
            assert_lookup_agrees(some->start + some->size - below(2));
        }
        assert_int_equal(stats().live_symbols, model_count);
        assert_int_equal(stats().stopped_sinks, 0);
        struct entries live = read_journal(find_file("*.journal"));
        assert_int_equal(live.count, model_count);
        assert_holds_model(live);
        assert_holds_model(read_jitdump(find_file("jit-*.dump")));
        assert_holds_model(read_perf_map(getpid()));
        assert_disjoint(read_perf_map(getpid()));
        close_map();
        unlink(find_file("*.journal"));
        unlink(find_file("jit-*.dump"));
    }
}

enum {
    MANY = 340000,
    STRIDE = 512
};

/* Odd symbols lie in a second region, so that inserts alternate between far leaves. */
static const char *start_of(size_t number) {
    return AT((number % 2 << 32) + number / 2 * STRIDE + number % 7);
}

static void assert_ranges(const uint16_t *sizes) {
    for (size_t i = 0; i < MANY; i += 1 + below(8)) {
        size_t offset = below(STRIDE - 7);
        struct perfmap_range range = {0};
        perfmap_lookup(fixture.map, start_of(i) + offset, &range, NULL, 0);
        assert_ptr_equal(range.code, offset < sizes[i] ? start_of(i) : NULL);
        assert_int_equal(range.size, offset < sizes[i] ? sizes[i] : 0);
    }
}

TEST(lookups_stay_right_while_a_large_registry_grows_and_shrinks) {
    static uint16_t sizes[MANY];
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    for (size_t round = 0; round < 4; round++) {
        for (size_t i = 0; i < MANY; i++) {
            if (round && below(4) >= round)
                continue;
            if (sizes[i])
                must(perfmap_retire(map, start_of(i)));
            sizes[i] = round > 1 ? 0 : (uint16_t)(1 + below(STRIDE - 7));
            if (sizes[i])
                must(perfmap_publish(map, "one of many", start_of(i), sizes[i]));
        }
        assert_ranges(sizes);
    }
}
