/* Labels, relocation and the macro assembler, in code that runs. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stubscope/x86_64/shorthand.h>

#include "tests/stubgen/stepping.h"

typedef int64_t function(int64_t, int64_t);

static function *finish(const struct fixture *f) {
    assert_finishes(f);
    return (function *)stubgen_find_index(f->generator, stubgen_count(f->generator))->begin;
}

/* A function that returns rax after these statements. */
#define FUNCTION(f, ...)                      \
    ({                                        \
        {                                     \
            struct masm *a = (f)->a;          \
            STUB_MARK(a, "Test", "function"); \
            __VA_ARGS__;                      \
            ASM(ret, 0);                      \
        }                                     \
        finish(f);                            \
    })

static void pad(struct masm *a, int bytes) {
    while (bytes-- > 0)
        ASM(nop);
}

static void emit_comparisons(struct masm *a, int count) {
    LABEL(found);
    for (int i = 0; i < count; i++) {
        ASM(movl, rax, i * 3);
        ASM(cmpq, arg0, i);
        ASM(jcc, CC_EQUAL, found);
    }
    ASM(movq, rax, -1);
    ASM(bind, found);
}

static void every_forward_reference_is_patched(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    /* The last count makes the buffer move while references are open. */
    static const int counts[] = {1, 4, 5, 6, 3000};
    for (size_t i = 0; i < COUNT(counts); i++) {
        function *triple = FUNCTION(&f, emit_comparisons(a, counts[i]));
        for (int n = 0; n <= counts[i]; n++)
            assert_int_equal(triple(n, 0), n < counts[i] ? n * 3 : -1);
    }
}

static void bad_branches_are_errors_that_name_their_line(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    struct masm *a = f.a;
    char expected[128];
    {
        STUB_MARK(a, "Test", "far");
        LABEL(ahead);
        ASM(nop);
        sprintf(expected, "Test::far+1: label 'ahead' is out of reach (test_macros.c:%d)",
                __LINE__ + 1);
        ASM(jmpb, ahead);
        pad(a, 128);
        ASM(bind, ahead);
    }
    assert_refused(&f, -ERANGE, expected);
    {
        STUB_MARK(a, "Test", "far");
        LABEL(behind);
        ASM(bind, behind);
        pad(a, 127);
        ASM(jccb, CC_ZERO, behind);
    }
    assert_refused(&f, -ERANGE, "label 'behind' is out of reach");
    LABEL(nowhere);
    {
        STUB_MARK(a, "Test", "lost");
        ASM(jmp, nowhere);
    }
    assert_refused(&f, -EINVAL, "Test::lost+0: label 'nowhere' is never bound");
    ASM(jmp, nowhere);
    assert_refused(&f, -EINVAL, "not made since the last commit");
    ASM(jcc, (enum x64_condition)16, masm_label_new(a, "any"));
    assert_refused(&f, -ERANGE, "no such condition");
    masm_mark_instruction(a);
    ASM(jmp, masm_label_new(a, "any"));
    assert_refused(&f, -EINVAL, "instruction marks overlap");
}

static void external_addresses_are_relocated(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    uintptr_t seven = (uintptr_t)FUNCTION(&f, ASM(movl, rax, 7));
    assert_int_equal(FUNCTION(&f, ASM(leaq, rax, mem_external(seven)))(0, 0), seven);
    assert_int_equal(FUNCTION(&f, ASM(call, x64_target(seven)), ASM(incl, rax))(0, 0), 8);
    /* An immediate follows the displacement here, and the 7 is the second byte of its mov. */
    assert_int_equal(FUNCTION(&f, ASM(imull_by, rax, mem_external(seven + 1), 1000))(0, 0), 7000);
    {
        STUB_MARK(f.a, "Test", "far");
        x64_movq(f.a, rax, mem_external(seven ^ UINT64_C(1) << 40));
    }
    assert_refused(&f, -ERANGE, "out of reach from the code cache");
}

static void far_branches_reach_anything_and_near_ones_are_direct(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    function *near = FUNCTION(&f, ASM(leaq, rax, mem_index(arg0, arg1, 1)));
    uintptr_t page = ((uintptr_t)near ^ UINT64_C(1) << 40) & -4096;
    uint8_t *far =
        mmap((void *)page, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_equal(far, page);
    memcpy(far, (const void *)near, 5);
    assert_int_equal(mprotect(far, 4096, PROT_READ | PROT_EXEC), 0);

    const uintptr_t targets[] = {(uintptr_t)near, (uintptr_t)far};
    for (size_t i = 0; i < COUNT(targets); i++) {
        function *calling = FUNCTION(&f, ASM(call_far, targets[i]), ASM(negq, rax));
        function *jumping = FUNCTION(&f, ASM(jump_far, targets[i]), ASM(negq, rax));
        assert_int_equal(calling(2, 3), -5);
        assert_int_equal(jumping(2, 3), 5);
        bool holds_address = memmem((const void *)calling, 13, &targets[i], 8);
        assert_int_equal(holds_address, targets[i] == (uintptr_t)far);
    }
    munmap(far, 4096);
}

static void constants_and_increments_take_any_value(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    static const int64_t values[] = {0,         1,         -1,         127,      128,
                                     INT32_MIN, INT32_MAX, UINT32_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT(values); i++) {
        int64_t value = values[i], word = 5;
        assert_int_equal(FUNCTION(&f, ASM(load_constant, rax, value))(0, 0), value);
        if (!x64_fits_32(value))
            continue;
        function *add = FUNCTION(&f, ASM(incrementq, mem(arg0, 0), value), ASM(movq, rax, -1),
                                 ASM(incrementl, rax, value));
        assert_int_equal((int32_t)add((int64_t)&word, 0), (int32_t)(value - 1));
        assert_int_equal(word, 5 + value);
    }
    x64_incrementq(f.a, rax, UINT32_MAX);
    assert_refused(&f, -ERANGE, "immediate out of range");
    x64_movq(f.a, rax, x64_argument(X64_INTEGER_ARGUMENTS));
    assert_refused(&f, -ERANGE, "no such register");
}

static void large_operands_do_not_wrap_into_range(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    const int64_t wrap = INT64_C(1) << 32;
    ASSERT_REFUSED(&f, -ERANGE, "no such register", ASM(pxor, xmm(wrap), xmm0));
    ASSERT_REFUSED(&f, -ERANGE, "no such register", ASM(vpxorq, zmm0, zmm(-256), zmm0));
    ASSERT_REFUSED(&f, -ERANGE, "no such register", ASM(add_value, rax, masm_register(256)));
    ASSERT_REFUSED(&f, -ERANGE, "a scale is", ASM(incq, mem_index(rax, rcx, wrap + 8)));
    ASSERT_REFUSED(&f, -ERANGE, "displacement out of range", ASM(save, rbx, wrap - 8));
}

static void a_value_is_a_register_or_a_constant(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    const int64_t words[] = {10, 20, 30};
    const struct masm_value twos[] = {masm_constant(2), masm_register(arg1.code)};
    for (size_t i = 0; i < COUNT(twos); i++) {
        function *sum = FUNCTION(&f, ASM(move_value, rax, twos[i]), ASM(add_value, rax, twos[i]),
                                 ASM(addq, rax, x64_mem_value(arg0, twos[i], 8)));
        assert_int_equal(sum((int64_t)words, 2), 34);
    }
}

static uint64_t counter;
static function *counting;

/* Gives arg1 + arg1 + whether arg0 is less, by way of r11, the red zone and the flags. */
static void emit_counting(struct masm *a) {
    ASM(push, arg1);
    ASM(pop, r11);
    ASM(movq, mem(rsp, -8), arg1);
    ASM(xorl, rax, rax);
    ASM(cmpq, arg0, arg1);
    ASM(count_if, CC_LESS, &counter);
    ASM(setcc, CC_LESS, rax);
    ASM(addq, rax, r11);
    ASM(addq, rax, mem(rsp, -8));
}

static void count_once(void) {
    assert_int_equal(counting(1, 5), 11);
}

static void a_counter_disturbs_nothing_and_unwinds(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    counting = FUNCTION(&f, emit_counting(a));
    assert_int_equal(counting(9, 5), 10);
    assert_int_equal(counter, 0);
    assert_unwinds_throughout(&f, count_once);
    assert_int_equal(counter, 1);
    assert_all_stepped(stubgen_find_index(f.generator, 1));
}

static function *stepped;

static void return_seven(void) {
    assert_int_equal(stepped(7, 0), 7);
}

static void emit_two_frameless_exits(struct masm *a) {
    LABEL(second);
    ASM(push, rbx);
    ASM(movq, rbx, arg0);
    ASM(jmpb, second);
    ASM(pop, rbx);
    ASM(ret, 0);
    masm_unwind_pushed(a, 8);
    masm_unwind_saved_again(a);
    ASM(bind, second);
    ASM(movq, rax, rbx);
    ASM(pop, rbx);
}

static void pushes_save_the_callers_registers(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    stepped = FUNCTION(&f, ASM(push, rbp), ASM(push, r12), ASM(movq, rbp, arg0), ASM(notq, r12),
                       ASM(push, rbp), ASM(push, r12), ASM(pop, r12), ASM(pop, rax), ASM(pop, r12),
                       ASM(pop, rbp));
    assert_unwinds_throughout(&f, return_seven);
    stepped = FUNCTION(&f, emit_two_frameless_exits(a));
    assert_unwinds_throughout(&f, return_seven);

    ASSERT_REFUSED(&f, -EINVAL, "pops more than the code above it has pushed", ASM(pop, rax));
    ASSERT_REFUSED(&f, -EINVAL, "before anything is pushed", ASM(push, rbx), ASM(enter));
}

/* Jumps over a return and a tail jump to the last way out. */
static void emit_three_exits(struct masm *a, int32_t slot) {
    LABEL(last);
    ASM(enter);
    ASM(subq, rsp, 16);
    ASM(save, rbx, slot);
    ASM(movq, rbx, arg0);
    ASM(jmpb, last);
    ASM(restore, rbx, slot);
    ASM(leave_and_return);
    ASM(restore, rbx, slot);
    ASM(leave);
    ASM(jmp, arg1);
    ASM(inside_frame);
    ASM(bind, last);
    ASM(movq, rax, rbx);
    ASM(restore, rbx, slot);
    ASM(leave_and_return);
}

static void later_exits_and_entries_have_their_own_rules(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    stub_code second_entry;
    MASM_LABEL(f.a, second);
    masm_export(f.a, second, &second_entry);
    stepped = FUNCTION(&f, emit_three_exits(a, -8), ASM(bind, second), emit_three_exits(a, -16));
    assert_unwinds_throughout(&f, return_seven);
    stepped = (function *)second_entry;
    assert_unwinds_throughout(&f, return_seven);
}

static void exit_with_signal_number(int number) {
    _exit(number);
}

static void stop_prints_its_message_and_traps(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    function *stopping = FUNCTION(&f, ASM(stop, "100% broken"));
    int pipe_ends[2], status;
    assert_int_equal(pipe(pipe_ends), 0);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGILL, exit_with_signal_number);
        dup2(pipe_ends[1], STDERR_FILENO);
        stopping(0, 0);
        _exit(0);
    }
    close(pipe_ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    char message[64] = "";
    assert_true(read(pipe_ends[0], message, sizeof message - 1) > 0);
    close(pipe_ends[0]);
    assert_string_equal(message, "generated code stopped: 100% broken\n");
    assert_int_equal(WEXITSTATUS(status), SIGILL);
}

static void the_feature_stub_agrees_with_the_compiler(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
#define HAS(name) (!!__builtin_cpu_supports(name))
    bool avx512 = HAS("avx512f") && HAS("avx512bw") && HAS("avx512vl");
    assert_int_equal(stubgen_has_feature(f.generator, "sse4.2"), HAS("sse4.2"));
    assert_int_equal(stubgen_has_feature(f.generator, "pclmul"), HAS("pclmul"));
    assert_int_equal(stubgen_has_feature(f.generator, "avx2"), HAS("avx2"));
    assert_int_equal(stubgen_has_feature(f.generator, "avx512"), avx512);
    assert_int_equal(stubgen_has_feature(f.generator, "vpclmul"), HAS("avx2") && HAS("vpclmulqdq"));
    assert_int_equal(stubgen_has_feature(f.generator, "gfni"), avx512 && HAS("gfni"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_forward_reference_is_patched),
        cmocka_unit_test(bad_branches_are_errors_that_name_their_line),
        cmocka_unit_test(external_addresses_are_relocated),
        cmocka_unit_test(far_branches_reach_anything_and_near_ones_are_direct),
        cmocka_unit_test(constants_and_increments_take_any_value),
        cmocka_unit_test(large_operands_do_not_wrap_into_range),
        cmocka_unit_test(a_value_is_a_register_or_a_constant),
        cmocka_unit_test(a_counter_disturbs_nothing_and_unwinds),
        cmocka_unit_test(pushes_save_the_callers_registers),
        cmocka_unit_test(later_exits_and_entries_have_their_own_rules),
        cmocka_unit_test(stop_prints_its_message_and_traps),
        cmocka_unit_test(the_feature_stub_agrees_with_the_compiler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
