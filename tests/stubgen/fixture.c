#include "tests/stubgen/fixture.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef SWEEP_STRIDE
#define SWEEP_STRIDE 1
#endif

enum {
    MAX_FEATURES = 8
};

struct fixture fixture_open(const struct stubgen_options *options) {
    struct perfmap_options quiet = {
        .size = sizeof quiet, .sinks = PERFMAP_SINKS_NONE, .code_cache = FIXTURE_CACHE};
    struct fixture fixture;
    assert_int_equal(perfmap_open(&quiet, &fixture.perfmap), 0);
    assert_int_equal(stubgen_open(fixture.perfmap, options, &fixture.generator), 0);
    fixture.a = stubgen_assembler(fixture.generator);
    fixture.routines = stubgen_routines(fixture.generator);
    return fixture;
}

struct fixture fixture_with_routines(const char *masked_features) {
    struct stubgen_options options = {.size = sizeof options, .masked_features = masked_features};
    struct fixture fixture = fixture_open(&options);
    if (stubgen_generate_routines(fixture.generator, STUB_PHASE_ALL) != 0)
        fail_msg("%s", stubgen_error_message(fixture.generator));
    return fixture;
}

void fixture_close(struct fixture *fixture) {
    stubgen_close(fixture->generator);
    perfmap_close(fixture->perfmap);
}

/* Bytes differ with the distance to constants too, so the size and the notes' places stand in. */
static uint64_t fingerprint(const struct stub_descriptor *stub) {
    uint64_t hash = stub->end - stub->begin;
    for (size_t i = 0; i < stub->note_count; i++)
        hash = hash * 1000003 + stub->notes[i].offset;
    return hash;
}

void at_each_feature_level(const char *symbol, void (*check)(const struct fixture *)) {
    size_t feature_count = 0, seen_count = 0;
    while (stubgen_feature_name(feature_count))
        feature_count++;
    assert_in_range(feature_count, 0, MAX_FEATURES);
    uint64_t seen[1 << MAX_FEATURES];

    for (unsigned subset = 0; subset < 1U << feature_count; subset++) {
        char mask[256] = "", *end = mask;
        for (size_t i = 0; i < feature_count; i++)
            if (subset >> i & 1)
                end += sprintf(end, "%s,", stubgen_feature_name(i));
        AUTO_FIXTURE fixture = fixture_with_routines(mask);
        uint64_t code = fingerprint(stubgen_find_symbol(fixture.generator, symbol));
        size_t i = 0;
        while (i < seen_count && seen[i] != code)
            i++;
        if (i == seen_count) {
            seen[seen_count++] = code;
            print_message("%s without [%s]\n", symbol, mask);
            check(&fixture);
        }
    }
}

void assert_finishes(const struct fixture *fixture) {
    if (stubgen_finish(fixture->generator) != 0)
        fail_msg("%s", stubgen_error_message(fixture->generator));
}

static uint64_t live_symbols(const struct fixture *fixture) {
    struct perfmap_stats stats = {.size = sizeof stats};
    assert_int_equal(perfmap_get_stats(fixture->perfmap, &stats), 0);
    return stats.live_symbols;
}

void assert_refused(const struct fixture *fixture, int error, const char *words) {
    size_t descriptors = stubgen_count(fixture->generator);
    uint64_t symbols = live_symbols(fixture);
    assert_int_equal(stubgen_finish(fixture->generator), error);
    assert_contains(stubgen_error_message(fixture->generator), words);
    assert_int_equal(stubgen_count(fixture->generator), descriptors);
    assert_int_equal(live_symbols(fixture), symbols);
}

void assert_contains(const char *text, const char *words) {
    if (!strstr(text, words))
        fail_msg("no \"%s\" in \"%s\"", words, text);
}

struct guarded guarded_open(size_t size) {
    size_t page = (size_t)getpagesize();
    size = (size + page - 1) / page * page;
    uint8_t *all = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(all, MAP_FAILED);
    assert_int_equal(mprotect(all + page, size, PROT_READ | PROT_WRITE), 0);
    return (struct guarded){all + page, all + page + size};
}

void guarded_close(struct guarded *memory) {
    size_t page = (size_t)getpagesize();
    munmap(memory->begin - page, (size_t)(memory->end - memory->begin) + 2 * page);
}

void fill_with_noise(uint8_t *begin, const uint8_t *end) {
    static uint64_t state = 1;
    for (; begin < end; begin++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        *begin = (uint8_t)(state >> 56);
    }
}

bool sweep_takes_next(void) {
    static unsigned countdown;
    countdown = (countdown ?: SWEEP_STRIDE) - 1;
    return countdown == 0;
}
