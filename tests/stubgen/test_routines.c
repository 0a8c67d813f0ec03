/* CRCs, atomics, and how routines are asked for. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/stubgen/fixture.h"

static uint32_t crc_bit_by_bit(uint32_t polynomial, uint32_t crc, uint8_t byte) {
    crc = ~crc ^ byte;
    for (int bit = 0; bit < 8; bit++)
        crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
    return ~crc;
}

static void check_crc(stub_crc *update, uint32_t polynomial, uint32_t check_value) {
    assert_int_equal(update(0, "123456789", 9), check_value);
    AUTO_GUARDED memory = guarded_open(70000);
    fill_with_noise(memory.begin, memory.end);
    for (size_t start = 0; start < 64; start++) {
        const uint8_t *bytes = memory.begin + start;
        size_t longest = start < 2 ? (size_t)(memory.end - bytes) : 1024;
        uint32_t seed = (uint32_t)start * 0x9e3779b9U, expected = seed;
        for (size_t size = 0; size <= longest; size++) {
            bool wanted = size <= 2100 ? sweep_takes_next() : size % 4096 < 2 || size % 1531 == 0;
            if (wanted && update(seed, bytes, size) != expected)
                fail_msg("%zu bytes from %zu", size, start);
            if (size < longest)
                expected = crc_bit_by_bit(polynomial, expected, bytes[size]);
        }
    }
    for (size_t size = 0; size <= 1024; size++) {
        memcpy(memory.begin, memory.end - size, size);
        assert_int_equal(update(1, memory.end - size, size), update(1, memory.begin, size));
    }
}

static void check_crc32(const struct fixture *f) {
    check_crc(f->routines->updateBytesCRC32, 0xedb88320, 0xcbf43926);
}

static void check_crc32c(const struct fixture *f) {
    check_crc(f->routines->updateBytesCRC32C, 0x82f63b78, 0xe3069283);
}

static void crcs_match_their_definitions(void **state) {
    (void)state;
    at_each_feature_level("StubRoutines::updateBytesCRC32", check_crc32);
    at_each_feature_level("StubRoutines::updateBytesCRC32C", check_crc32c);
}

enum {
    THREADS = 4,
    ROUNDS = 50000,
};
static const int64_t wide_step = INT64_C(0x100000001);

struct contest {
    const struct stub_routines *routines;
    pthread_barrier_t start;
    int32_t added, swapped, token;
    int64_t added_long, swapped_long, token_long;
    _Atomic int64_t taken, taken_long;
};

static void *contend(void *argument) {
    struct contest *c = argument;
    const struct stub_routines *r = c->routines;
    int64_t taken = 0, taken_long = 0;
    pthread_barrier_wait(&c->start);
    for (int32_t round = 1; round <= ROUNDS; round++) {
        r->atomic_add(1, &c->added);
        r->atomic_add_long(wide_step, &c->added_long);
        taken += r->atomic_xchg(round, &c->token);
        taken_long += r->atomic_xchg_long(round * wide_step / 16, &c->token_long);
        for (int32_t guess = 0, seen;
             (seen = r->atomic_cmpxchg(guess + 1, &c->swapped, guess)) != guess;)
            guess = seen;
        for (int64_t guess = 0, seen;
             (seen = r->atomic_cmpxchg_long(guess + wide_step, &c->swapped_long, guess)) != guess;)
            guess = seen;
    }
    c->taken += taken;
    c->taken_long += taken_long;
    return NULL;
}

static void check_contention(const struct fixture *f) {
    struct contest c = {.routines = f->routines};
    pthread_t threads[THREADS];
    pthread_barrier_init(&c.start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, contend, &c), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&c.start);

    int64_t given = 0, given_long = 0;
    for (int32_t round = 1; round <= ROUNDS; round++) {
        given += round;
        given_long += round * wide_step / 16;
    }
    assert_int_equal(c.added, THREADS * ROUNDS);
    assert_int_equal(c.swapped, THREADS * ROUNDS);
    assert_int_equal(c.added_long, wide_step * THREADS * ROUNDS);
    assert_int_equal(c.swapped_long, wide_step * THREADS * ROUNDS);
    assert_int_equal(c.taken + c.token, THREADS * given);
    assert_int_equal(c.taken_long + c.token_long, THREADS * given_long);
}

static void check_atomics(const struct fixture *f) {
    const struct stub_routines *r = f->routines;
    int32_t words[] = {7, -5, 9};
    assert_int_equal(r->atomic_xchg(-6, &words[1]), -5);
    assert_int_equal(r->atomic_cmpxchg(1, &words[1], 2), -6);
    assert_int_equal(r->atomic_cmpxchg(INT32_MAX, &words[1], -6), -6);
    assert_int_equal(r->atomic_add(1, &words[1]), INT32_MIN);
    assert_memory_equal(words, ((int32_t[]){7, INT32_MIN, 9}), sizeof words);
    int64_t word = wide_step;
    assert_int_equal(r->atomic_cmpxchg_long(0, &word, 1), wide_step);
    assert_int_equal(r->atomic_xchg_long(-wide_step, &word), wide_step);
    assert_int_equal(r->atomic_add_long(-wide_step, &word), -2 * wide_step);
    check_contention(f);
}

static void atomics_hold_under_contention(void **state) {
    (void)state;
    at_each_feature_level("StubRoutines::atomic_add", check_atomics);
}

/* Each side raises its flag and then reads the other's. Without a fence both can read zero. */
struct duel {
    void (*fence)(void);
    atomic_int arrivals;
    atomic_bool raised[2][ROUNDS];
    bool saw[2][ROUNDS];
};

static void duel_as(struct duel *duel, int side) {
    for (int round = 0; round < ROUNDS; round++) {
        duel->arrivals++;
        /* Meeting only raises the odds, so a side whose peer has no processor goes on alone. */
        for (int spin = 0; spin < 500 && duel->arrivals < 2 * (round + 1); spin++)
            continue;
        atomic_store_explicit(&duel->raised[side][round], true, memory_order_relaxed);
        duel->fence();
        duel->saw[side][round] =
            atomic_load_explicit(&duel->raised[!side][round], memory_order_relaxed);
    }
}

static void *duel_as_second(void *duel) {
    duel_as(duel, 1);
    return NULL;
}

static void fence_orders_a_store_before_a_load(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    static struct duel duel;
    duel.fence = f.routines->fence;
    pthread_t second;
    assert_int_equal(pthread_create(&second, NULL, duel_as_second, &duel), 0);
    duel_as(&duel, 0);
    pthread_join(second, NULL);
    for (int round = 0; round < ROUNDS; round++)
        assert_true(duel.saw[0][round] || duel.saw[1][round]);
}

static void requests_are_named_and_generated_once(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    const struct stub_descriptor *first, *second;
    assert_int_equal(stubgen_generate_copy(f.generator, 48, &first), 0);
    assert_int_equal(stubgen_generate_copy(f.generator, 48, &second), 0);
    assert_string_equal(first->symbol, "StubRoutines::copy_48");
    assert_ptr_equal(first, second);
    assert_int_equal(stubgen_generate_adapter(f.generator, "(I[JLa/B;)D", &first), 0);
    assert_int_equal(stubgen_generate_adapter(f.generator, "(ILc;[[Ld;)D", &second), 0);
    assert_string_equal(first->symbol, "StubRoutines::adapter_ILL_D");
    assert_ptr_equal(first, second);
}

static void bad_requests_are_refused(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    const struct stub_descriptor *stub = NULL;
    assert_int_equal(stubgen_generate_copy(f.generator, 0, &stub), -ERANGE);
    assert_contains(stubgen_error_message(f.generator), "1 to 1048576 bytes");
    const char *malformed[] = {"",     "I",     "(",     "(I",   "(I)",   "(V)V", "([)V", "()[V",
                               "(L)V", "(L;)V", "(La)V", "()VV", "(I)La", NULL,   "(IX)V"};
    for (size_t i = 0; i < COUNT(malformed); i++)
        assert_int_equal(stubgen_generate_adapter(f.generator, malformed[i], &stub), -EINVAL);
    assert_contains(stubgen_error_message(f.generator), "at character 3");

    char longest[300] = "(";
    memcpy(memset(longest + 1, 'J', 256) + 256, ")V", 3);
    assert_int_equal(stubgen_generate_adapter(f.generator, longest, &stub), -E2BIG);
    assert_null(stub);
    longest[1] = '(';
    assert_int_equal(stubgen_generate_adapter(f.generator, longest + 1, &stub), 0);
}

static void phases_add_routines_once(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    assert_int_equal(stubgen_generate_routines(f.generator, STUB_PHASE_INITIAL), 0);
    assert_int_equal(stubgen_count(f.generator), 14);
    assert_int_equal(stubgen_find_symbol(f.generator, "StubRoutines::call_stub")->begin,
                     (uintptr_t)f.routines->call_stub);
    assert_null(f.routines->array[STUB_JINT].arraycopy);
    for (int again = 0; again < 2; again++) {
        assert_int_equal(stubgen_generate_routines(f.generator, STUB_PHASE_ALL), 0);
        assert_int_equal(stubgen_count(f.generator), 38);
    }
    assert_int_equal(
        stubgen_find_symbol(f.generator, "StubRoutines::arrayof_jint_arraycopy")->begin,
        (uintptr_t)f.routines->arrayof[STUB_JINT].arraycopy);
}

static void masks_hide_features(void **state) {
    (void)state;
    const char *name;
    for (size_t i = 0; (name = stubgen_feature_name(i)); i++) {
        AUTO_FIXTURE one = fixture_with_routines(name);
        AUTO_FIXTURE all = fixture_with_routines("all");
        setenv("STUBSCOPE_CPU_MASK", name, 1);
        AUTO_FIXTURE by_variable = fixture_with_routines(NULL);
        unsetenv("STUBSCOPE_CPU_MASK");
        assert_false(stubgen_has_feature(one.generator, name));
        assert_false(stubgen_has_feature(all.generator, name));
        assert_false(stubgen_has_feature(by_variable.generator, name));
    }
    AUTO_FIXTURE f = fixture_open(NULL);
    struct stubgen_options options = {.size = sizeof options, .masked_features = "all,warp"};
    struct stubgen *generator;
    assert_int_equal(stubgen_open(f.perfmap, &options, &generator), -EINVAL);
}

static void every_routine_that_is_called_can_be_exercised(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    const struct stub_descriptor *stub;
    assert_int_equal(stubgen_generate_copy(f.generator, STUB_COPY_MAX_BYTES, &stub), 0);
    assert_int_equal(stubgen_generate_adapter(f.generator, "(IIIIIIIIIIDF)D", &stub), 0);
    struct stub_scratch *scratch;
    assert_int_equal(stub_scratch_open(&scratch), 0);
    for (size_t i = 1; (stub = stubgen_find_index(f.generator, i)); i++) {
        bool is_jumped_to = strstr(stub->name, "_exception");
        assert_int_equal(stub_can_exercise(stub), !is_jumped_to);
        assert_int_equal(stub_exercise(stub, scratch, 3), is_jumped_to ? -ENOTSUP : 0);
    }
    stub_scratch_close(scratch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crcs_match_their_definitions),
        cmocka_unit_test(atomics_hold_under_contention),
        cmocka_unit_test(fence_orders_a_store_before_a_load),
        cmocka_unit_test(requests_are_named_and_generated_once),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(phases_add_routines_once),
        cmocka_unit_test(masks_hide_features),
        cmocka_unit_test(every_routine_that_is_called_can_be_exercised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
