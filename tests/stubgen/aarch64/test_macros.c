/* The macro assembler and relocation, by running what they emit. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stubscope/aarch64/shorthand.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/stubgen/stepping.h"

typedef int64_t function(int64_t first, int64_t second);

static const int64_t constants[] = {
    0,
    1,
    -1,
    4095,
    4096,
    -4097,
    0xffffff,
    -0xffffff,
    0x1000000,
    INT32_MIN,
    INT32_MAX,
    UINT32_MAX,
    0xffff0000,
    0x12345678,
    INT64_MIN,
    INT64_MAX,
    0xff00ff00ff00,
    0x5555555555555555,
    -0x1234567,
    0x123400005678,
    0x123456789abcdef0,
};

static const struct stub_descriptor *finish_stub(const struct fixture *f) {
    assert_finishes(f);
    return stubgen_find_index(f->generator, stubgen_count(f->generator));
}

/* A stub of the given statements and a ret. */
#define STUB_OF(f, ...)                   \
    ({                                    \
        {                                 \
            struct masm *a = (f).a;       \
            STUB_MARK(a, "Test", "stub"); \
            __VA_ARGS__;                  \
            ASM(ret);                     \
        }                                 \
        finish_stub(&(f));                \
    })

static int64_t run(const struct stub_descriptor *stub, int64_t first, int64_t second) {
    return ((function *)stub->begin)(first, second);
}

static size_t instructions_before_ret(const struct stub_descriptor *stub) {
    return (stub->end - stub->begin) / 4 - 1;
}

static void constants_load_in_few_instructions(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    for (size_t i = 0; i < COUNT(constants); i++)
        assert_int_equal(run(STUB_OF(f, ASM(load_constant, x0, constants[i])), 7, 7), constants[i]);
    assert_int_equal(instructions_before_ret(STUB_OF(f, ASM(load_constant, x0, -4097))), 1);
    assert_int_equal(instructions_before_ret(STUB_OF(f, ASM(load_constant, x0, INT64_MAX / 3))), 4);
    assert_int_equal(instructions_before_ret(STUB_OF(f, ASM(load_constant, x0, UINT64_MAX / 3))),
                     1);
    assert_int_equal(instructions_before_ret(STUB_OF(f, ASM(load_constant, x0, 0x123400005678))),
                     2);
    assert_int_equal(run(STUB_OF(f, ASM(move_value, x0, masm_register(1))), 1, 2), 2);
    assert_int_equal(run(STUB_OF(f, ASM(add_value, x0, masm_register(1))), 1, 2), 3);
    assert_int_equal(run(STUB_OF(f, ASM(add_value, x0, masm_constant(-5))), 1, 2), -4);
    ASSERT_REFUSED(&f, -EINVAL, "register", ASM(load_constant, a64_argument(8), 1));
}

static void increments_add_any_constant(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    for (size_t i = 0; i < COUNT(constants); i++) {
        int64_t by = constants[i];
        uint64_t word = 9, sum = word + (uint64_t)by;
        assert_int_equal(run(STUB_OF(f, ASM(increment, x0, by)), 9, 0), sum);
        run(STUB_OF(f, ASM(increment, mem(x0, 0), by)), (intptr_t)&word, 0);
        assert_int_equal(word, sum);
        if (by < INT32_MIN || by > UINT32_MAX) {
            ASSERT_REFUSED(&f, -ERANGE, "immediate", ASM(incrementw, x0, by));
            continue;
        }
        uint32_t halves[] = {9, 5};
        run(STUB_OF(f, ASM(incrementw, mem_index(x0, x1, 2), by)), (intptr_t)halves, 0);
        assert_int_equal(halves[0], (uint32_t)sum);
        assert_int_equal(halves[1], 5);
    }
    ASSERT_REFUSED(&f, -EINVAL, "x16 or x17", ASM(increment, mem(x17, 0), 1));
    ASSERT_REFUSED(&f, -EINVAL, "write back", ASM(increment, mem_post(x0, 8), 1));
}

static int64_t subtract(int64_t first, int64_t second) {
    return first - second;
}

static uint32_t word_at(const struct stub_descriptor *stub, size_t index) {
    return ((const uint32_t *)stub->begin)[index];
}

static void far_branches_reach_anywhere_and_become_direct_nearby(void **state) {
    (void)state;
    const uint32_t nop = 0xd503201f, br_x16 = 0xd61f0200;
    AUTO_FIXTURE f = fixture_open(NULL);
    assert_int_equal(run(STUB_OF(f, ASM(jump_far, subtract)), 7, 2), 5);
    assert_int_equal(run(STUB_OF(f, ASM(enter); ASM(call_far, subtract); ASM(leave)), 7, 2), 5);

    const struct stub_descriptor *near = STUB_OF(f, ASM(sub, x0, x0, x1));
    const struct stub_descriptor *jump = STUB_OF(f, ASM(jump_far, near->begin));
    const struct stub_descriptor *call =
        STUB_OF(f, ASM(enter); ASM(call_far, near->begin); ASM(add, x0, x0, 1); ASM(leave));
    assert_int_equal(word_at(jump, 0), nop);
    assert_int_equal(word_at(call, 2), nop);
    assert_int_equal(run(jump, 7, 2), 5);
    assert_int_equal(run(call, 7, 2), 6);

    const struct stub_descriptor *far = STUB_OF(f, ASM(jump_far, near->begin ^ UINT64_C(1) << 40));
    assert_int_equal(word_at(far, instructions_before_ret(far) - 1), br_x16);
}

static void external_addresses_are_relocated_or_refused(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    uintptr_t near = STUB_OF(f, ASM(sub, x0, x0, x1))->begin, far = near + (UINT64_C(5) << 30);
    assert_int_equal(run(STUB_OF(f, ASM(b, external(near))), 7, 2), 5);
    assert_int_equal(run(STUB_OF(f, ASM(adr, x0, external(near + 3))), 0, 0), near + 3);
    assert_int_equal(run(STUB_OF(f, ASM(adrp, x0, external(near + INT32_MAX))), 0, 0),
                     (near + INT32_MAX) & -4096);
    ASSERT_REFUSED(&f, -ERANGE, "out of reach", ASM(adrp, x0, external(far)));
    ASSERT_REFUSED(&f, -ERANGE, "out of reach", ASM(bl, external(far)));
}

static void branch_over(struct masm *a, size_t bytes) {
    LABEL(over);
    ASM(tbz, x0, 0, over);
    for (size_t i = 4; i < bytes; i += 4)
        ASM(add, x0, x0, 1);
    ASM(bind, over);
}

/* Returns arg0 + 1 if arg0 is even. */
static void branch_back(struct masm *a, size_t bytes) {
    LABEL(back);
    LABEL(start);
    ASM(b, start);
    ASM(bind, back);
    ASM(add, x0, x0, 1);
    for (size_t i = 4; i < bytes; i += 4)
        ASM(nop);
    ASM(bind, start);
    ASM(tbz, x0, 0, back);
}

static void labels_reach_as_far_as_their_field(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    const struct stub_descriptor *longest = STUB_OF(f, branch_over(a, 32764));
    assert_int_equal(run(longest, 2, 0), 2);
    assert_int_equal(run(longest, 1, 0), 32764 / 4);
    ASSERT_REFUSED(&f, -ERANGE, "label 'over' is out of reach", branch_over(a, 32768));
    assert_int_equal(run(STUB_OF(f, branch_back(a, 32768)), 6, 0), 7);
    ASSERT_REFUSED(&f, -ERANGE, "label 'back' is out of reach", branch_back(a, 32772));
    ASSERT_REFUSED(&f, -EINVAL, "register", LABEL(ahead); ASM(cbz, sp, ahead); ASM(bind, ahead));
    ASSERT_REFUSED(&f, -EINVAL, "never bound", LABEL(nowhere); ASM(b, nowhere));
    ASSERT_REFUSED(&f, -EINVAL, "marks overlap", LABEL(here); ASM(bind, here);
                   masm_mark_instruction(a); ASM(b, here));

    const int32_t datum = -3;
    assert_int_equal(run(STUB_OF(f, ASM(ldrsw, x0, mem_label(masm_data(a, &datum, 4)))), 0, 0), -3);
    assert_int_equal(run(STUB_OF(f, ASM(neg, x0, x0); ASM(align, 64)), 4, 0), -4);
}

static void errors_name_the_line_that_emitted(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    char words[96];
    sprintf(words, "+8: the instruction cannot hold this address (test_macros.c:%d)", __LINE__ + 1);
    ASSERT_REFUSED(&f, -ERANGE, words, ASM(enter); ASM(save, x19, x20, -4096));
    ASSERT_REFUSED(&f, -EINVAL, "unpredictable", ASM(ldr, x1, mem_post(x1, 8)));
    ASSERT_REFUSED(&f, -EINVAL, "lane arrangement", ASM(vmul, T2D, v0, v1, v2));
    ASSERT_REFUSED(&f, -EINVAL, "+3: the instruction is not aligned", masm_emit(a, "odd", 3);
                   ASM(ret));
    ASSERT_REFUSED(&f, -EINVAL, "register", ASM(mov, x0, gpr(256)));
    ASSERT_REFUSED(&f, -EINVAL, "register", ASM(vorr, T16B, v0, v0, vreg(-256)));
    ASSERT_REFUSED(&f, -ERANGE, "address", ASM(save, x19, x20, INT64_C(1) << 32));
}

enum {
    ROUNDS = 50000
};

/* Returns x14 + x15 + x16 + x17, each set to the first argument, and 1 more if that is the lower.
 */
static void count_if_lower(struct masm *a, uint64_t *counter) {
    for (int i = 14; i <= 17; i++)
        ASM(mov, gpr(i), arg0);
    ASM(cmp, arg0, arg1);
    ASM(count_if, CC_LO, counter);
    ASM(cset, x0, CC_LO);
    for (int i = 14; i <= 17; i++)
        ASM(add, x0, x0, gpr(i));
}

static void *keep_counting(void *stub) {
    for (int i = 0; i < ROUNDS; i++)
        run(*(const struct stub_descriptor **)stub, 1, 2);
    return NULL;
}

static void count_if_is_atomic_and_keeps_registers_and_flags(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    uint64_t counter = 0;
    const struct stub_descriptor *stub = STUB_OF(f, count_if_lower(a, &counter));
    assert_int_equal(run(stub, 10, 5), 40);
    assert_int_equal(counter, 0);
    assert_int_equal(run(stub, 10, 20), 41);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, keep_counting, &stub), 0);
    keep_counting(&stub);
    pthread_join(other, NULL);
    assert_int_equal(counter, 1 + 2 * ROUNDS);
}

static const struct stub_descriptor *stepped_stub;

static void run_stepped_stub(void) {
    run(stepped_stub, 1, 2);
}

static void macros_unwind_in_code_without_a_frame(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    uint64_t counter = 0;
    stepped_stub = STUB_OF(f, count_if_lower(a, &counter); ASM(push, x0, x1); ASM(push, lr, x2);
                           ASM(call_far, subtract); ASM(push, x3, lr); ASM(pop, x3, lr);
                           ASM(pop, lr, x2); ASM(pop, x0, x1); ASM(push, x19, fp);
                           ASM(mvn, x19, x19); ASM(mvn, fp, fp); ASM(pop, x19, fp));
    assert_unwinds_throughout(&f, run_stepped_stub);
    assert_all_stepped(stepped_stub);
    assert_int_equal(counter, 1);
    ASSERT_REFUSED(&f, -EINVAL, "pops more than the code above it has pushed", ASM(pop, x0, x1));
}

static void return_twice(struct masm *a) {
    LABEL(second);
    ASM(enter);
    ASM(sub, sp, sp, 32);
    ASM(save, x19, x20, -16);
    ASM(save, v8, v9, -32);
    ASM(mvn, x19, x19);
    ASM(vnot, T8B, v9, v9);
    ASM(b, second);
    for (int exit = 0; exit < 2; exit++) {
        if (exit == 1)
            ASM(bind, second);
        ASM(restore, x19, x20, -16);
        ASM(restore, v8, v9, -32);
        ASM(leave_and_return);
    }
}

static void code_behind_a_return_has_its_saves(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    stepped_stub = STUB_OF(f, return_twice(a));
    assert_unwinds_throughout(&f, run_stepped_stub);
}

static void exit_with_signal_number(int signal_number) {
    _exit(signal_number);
}

static void stop_prints_its_message_and_traps(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    const struct stub_descriptor *stub = STUB_OF(f, ASM(stop, "not reached"));
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGTRAP, exit_with_signal_number);
        dup2(ends[1], STDERR_FILENO);
        run(stub, 0, 0);
        _exit(0);
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    char message[64] = "";
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    close(ends[0]);
    assert_string_equal(message, "generated code stopped: not reached\n");
    assert_int_equal(WEXITSTATUS(status), SIGTRAP);
}

static void the_feature_stub_agrees_with_the_kernel(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    unsigned long offered = getauxval(AT_HWCAP);
    assert_int_equal(stubgen_has_feature(f.generator, "lse"), !!(offered & HWCAP_ATOMICS));
    assert_int_equal(stubgen_has_feature(f.generator, "crc32"), !!(offered & HWCAP_CRC32));
    assert_int_equal(stubgen_has_feature(f.generator, "pmull"),
                     offered & HWCAP_PMULL && offered & HWCAP_CRC32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_load_in_few_instructions),
        cmocka_unit_test(increments_add_any_constant),
        cmocka_unit_test(far_branches_reach_anywhere_and_become_direct_nearby),
        cmocka_unit_test(external_addresses_are_relocated_or_refused),
        cmocka_unit_test(labels_reach_as_far_as_their_field),
        cmocka_unit_test(errors_name_the_line_that_emitted),
        cmocka_unit_test(count_if_is_atomic_and_keeps_registers_and_flags),
        cmocka_unit_test(macros_unwind_in_code_without_a_frame),
        cmocka_unit_test(code_behind_a_return_has_its_saves),
        cmocka_unit_test(stop_prints_its_message_and_traps),
        cmocka_unit_test(the_feature_stub_agrees_with_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
