/* Copies and fills against memmove and a plain loop, at every feature level. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/stubgen/fixture.h"

/* Its code shows the vector width alone. Other features matter only to long copies. */
#define A_FILL "StubRoutines::jbyte_fill"
#define A_COPY "StubRoutines::jbyte_disjoint_arraycopy"

enum {
    MAX_SWEPT = 1024, /* elements */
    LINE = 64,
    MARGIN = 64, /* on each side of a destination, which must stay as it was */
    ARENA = 5 << 20,
    RACED = 33 << 10, /* long enough for every way to copy */
};

static const size_t large_sizes[] = {
    2047, 2048, 4096, 4104, 8200, 32768 + 8, 65536, 100000, 262144, 1 << 20, (1 << 20) + 4088};

/* `bytes` equals `original` between checks. */
static struct {
    struct guarded bytes;
    uint8_t *original;
} arena;

struct variant {
    const struct stub_array_routines *routines;
    size_t element;
    size_t alignment;
};

static int open_arena(void **state) {
    (void)state;
    arena.bytes = guarded_open(ARENA);
    arena.original = malloc(ARENA);
    fill_with_noise(arena.original, arena.original + ARENA);
    memcpy(arena.bytes.begin, arena.original, ARENA);
    return 0;
}

static int close_arena(void **state) {
    (void)state;
    guarded_close(&arena.bytes);
    free(arena.original);
    return 0;
}

/* Whether exactly these bytes were written. Undoes the write. */
static bool was_written(size_t to, const uint8_t *expected, size_t size) {
    uint8_t *bytes = arena.bytes.begin;
    size_t before = to < MARGIN ? to : MARGIN, end = to + size;
    size_t after = ARENA - end < MARGIN ? ARENA - end : MARGIN;
    bool right = memcmp(bytes + to, expected, size) == 0 &&
                 memcmp(bytes + to - before, arena.original + to - before, before) == 0 &&
                 memcmp(bytes + end, arena.original + end, after) == 0;
    memcpy(bytes + to, arena.original + to, size);
    return right;
}

static void check_copy(stub_arraycopy *copy, struct variant v, size_t from, size_t to,
                       size_t count) {
    copy(arena.bytes.begin + from, arena.bytes.begin + to, count);
    if (!was_written(to, arena.original + from, count * v.element))
        fail_msg("%zu elements of %zu bytes from %zu to %zu", count, v.element, from, to);
}

static void check_both_copies(struct variant v, size_t from, size_t to, size_t count) {
    check_copy(v.routines->arraycopy, v, from, to, count);
    if (to <= from || to >= from + count * v.element)
        check_copy(v.routines->disjoint_arraycopy, v, from, to, count);
}

static size_t last_place(struct variant v, size_t count) {
    return (ARENA - count * v.element) / v.alignment * v.alignment;
}

static void copy_at_all_alignments(struct variant v) {
    for (size_t count = 0; count <= MAX_SWEPT; count++)
        for (size_t from = 0; from < LINE; from += v.alignment)
            for (size_t to = 0; to < LINE; to += v.alignment)
                if (sweep_takes_next())
                    check_both_copies(v, from, (MAX_SWEPT + LINE) * 8 + to, count);
}

static void copy_with_all_overlaps(struct variant v) {
    for (size_t count = 0; count <= MAX_SWEPT; count++) {
        size_t low = count * v.alignment % LINE;
        /* Past 1,024 bytes, where no routine has another case, the distances thin out. */
        for (size_t distance = 0; distance <= (count + 1) * v.element;
             distance += v.alignment * (count * v.element > MAX_SWEPT ? 1 + distance / 64 : 1)) {
            if (sweep_takes_next()) {
                check_both_copies(v, low, low + distance, count);
                check_both_copies(v, low + distance, low, count);
            }
        }
    }
}

static void copy_beside_guards(struct variant v, size_t count) {
    size_t last = last_place(v, count);
    check_both_copies(v, 0, last, count);
    check_both_copies(v, last, 0, count);
    check_both_copies(v, 0, v.alignment, count);
    check_both_copies(v, last - v.alignment, last, count);
    check_both_copies(v, last, last - v.alignment, count);
}

static void copy_small_and_large_beside_guards(struct variant v) {
    for (size_t count = 0; count <= MAX_SWEPT; count++)
        copy_beside_guards(v, count);
    for (size_t i = 0; i < COUNT(large_sizes); i++) {
        size_t count = large_sizes[i] / v.element;
        copy_beside_guards(v, count);
        /* Distances just past a multiple of the page size, which a routine may treat apart. */
        check_both_copies(v, 8, (2 << 20) + 24, count);
        check_both_copies(v, (2 << 20) + 8, 24, count);
        check_both_copies(v, 4096 + 8, 24, count);
        for (size_t to = 0; to < LINE && large_sizes[i] <= 65536; to += v.alignment)
            check_both_copies(v, v.alignment, (2 << 20) + 2048 + to, count + to % 7);
    }
}

static void fill_everywhere(struct variant v) {
    const int64_t value = INT64_C(-0x123456789abcdef1);
    uint8_t *expected = malloc(ARENA / 4);
    for (size_t i = 0; i < ARENA / 4; i++)
        expected[i] = (uint8_t)(value >> i % v.element * 8);
    for (size_t i = 0; i <= MAX_SWEPT + COUNT(large_sizes); i++) {
        size_t count = i <= MAX_SWEPT ? i : large_sizes[i - MAX_SWEPT - 1] / v.element;
        for (size_t offset = 0; offset <= LINE; offset += v.alignment) {
            size_t to = offset < LINE ? offset : last_place(v, count);
            if (offset % LINE != 0 && !sweep_takes_next())
                continue;
            v.routines->fill(arena.bytes.begin + to, value, count);
            if (!was_written(to, expected, count * v.element))
                fail_msg("%zu elements of %zu bytes at %zu", count, v.element, to);
        }
    }
    free(expected);
}

static void (*variant_check)(struct variant);

static void check_variants(const struct fixture *f) {
    for (enum stub_element element = STUB_JBYTE; element < STUB_ELEMENTS; element++) {
        size_t size = (size_t)1 << element;
        variant_check((struct variant){&f->routines->array[element], size, size});
        variant_check((struct variant){&f->routines->arrayof[element], size, 8});
    }
    assert_true(memcmp(arena.bytes.begin, arena.original, ARENA) == 0);
}

static void for_each_variant(void **state) {
    variant_check = (void (*)(struct variant)) * state;
    bool has_long_copies = variant_check == copy_small_and_large_beside_guards;
    at_each_feature_level(has_long_copies ? A_COPY : A_FILL, check_variants);
}

static void check_fixed_copies(const struct fixture *f) {
    for (size_t i = 1; i < 1100 + COUNT(large_sizes); i++) {
        size_t size = i < 1100 ? i : large_sizes[i - 1100];
        const struct stub_descriptor *stub = NULL;
        int error = stubgen_generate_copy(f->generator, size, &stub);
        assert_int_equal(error, size > STUB_COPY_MAX_BYTES ? -ERANGE : 0);
        const size_t last = ARENA - size, middle = ARENA / 2;
        const size_t places[][2] = {{0, last}, {last, 0}, {i % 61, middle + i % 64}};
        for (size_t p = 0; p < COUNT(places) && stub; p++) {
            size_t from = places[p][0], to = places[p][1];
            ((stub_fixed_copy *)stub->begin)(arena.bytes.begin + from, arena.bytes.begin + to);
            if (!was_written(to, arena.original + from, size))
                fail_msg("%s from %zu to %zu", stub->symbol, from, to);
        }
    }
}

static void copy_n_moves_exactly_n_bytes(void **state) {
    (void)state;
    at_each_feature_level(A_COPY, check_fixed_copies);
}

/* One thread keeps turning an array from all zeros to all ones and back, by every routine that
 * writes, while the other copies it out. A torn read or write shows as a mixed element. */
static struct {
    struct variant variant;
    atomic_bool done;
    atomic_uint rounds;
    _Alignas(LINE) uint8_t shared[RACED], seen[RACED];
    uint8_t ones[RACED];
} race;

static size_t racing_count(unsigned round) {
    static const size_t sizes[] = {8, 24, 40, 72, 200, 504, 4000};
    return (round % 64 ? sizes[round % COUNT(sizes)] : RACED - LINE) / race.variant.element;
}

static uint8_t *racing_place(void) {
    return race.shared + LINE - race.variant.alignment;
}

static void *keep_flipping(void *unused) {
    while (!race.done) {
        size_t count = racing_count(race.rounds++);
        race.variant.routines->disjoint_arraycopy(race.ones, racing_place(), count);
        race.variant.routines->fill(racing_place(), 0, count);
    }
    return unused;
}

static void race_for_torn_elements(struct variant v) {
    if (v.element == 1)
        return;
    race.variant = v;
    race.done = false;
    race.rounds = 0;
    memset(race.ones, 0xff, sizeof race.ones);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, keep_flipping, NULL), 0);
    size_t torn = 0;
    for (unsigned round = 0; round < 3000 || race.rounds < 3000; round++) {
        size_t count = racing_count(round);
        v.routines->arraycopy(racing_place(), race.seen + 8, count);
        for (size_t i = 0; i < count * v.element; i++)
            torn += race.seen[8 + i] != race.seen[8 + (i & -v.element)];
    }
    race.done = true;
    pthread_join(writer, NULL);
    assert_int_equal(torn, 0);
}

#define EACH_VARIANT(check) \
    { #check, for_each_variant, NULL, NULL, (void *)(check) }

int main(void) {
    const struct CMUnitTest tests[] = {
        EACH_VARIANT(copy_at_all_alignments),
        EACH_VARIANT(copy_with_all_overlaps),
        EACH_VARIANT(copy_small_and_large_beside_guards),
        EACH_VARIANT(fill_everywhere),
        EACH_VARIANT(race_for_torn_elements),
        cmocka_unit_test(copy_n_moves_exactly_n_bytes),
    };
    return cmocka_run_group_tests(tests, open_arena, close_arena);
}
