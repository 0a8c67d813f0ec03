/* Call frame instructions and expressions that compilers seldom write. */
#include <dwarf.h>

#include "profile/unwind/cfi.h"
#include "profile/unwind/expression.h"
#include "tests/support/unit.h"

#define SP 0x1000
#define RETURN_COLUMN (CALL_SIZE ? 16 : 30)
#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

static const uint64_t words[] = {0x11, 0x2222, 0x33, 0x44};
static const struct frame_state frame = {
    {0x400b, REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(3), {[REGISTER_SP] = SP, [3] = SP + 8}},
    false};

static struct stack_copy copy(void) {
    return (struct stack_copy){(const uint8_t *)words, SP, sizeof words, 0};
}

/* The value, or the step negated. */
static int64_t evaluate(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    struct stack_copy stack = copy();
    enum step step = expression_evaluate(bytes, size, &frame, &stack, &value);
    return step == STEP_DONE ? (int64_t)value : -(int64_t)step;
}

static void expressions(void **state) {
    (void)state;
    assert_int_equal(evaluate(BYTES(DW_OP_breg3, 8, DW_OP_deref)), 0x33);
    assert_int_equal(evaluate(BYTES(DW_OP_breg3, 0, DW_OP_deref_size, 1)), 0x22);
    assert_int_equal(evaluate(BYTES(DW_OP_bregx, REGISTER_PC, 0, DW_OP_lit15, DW_OP_and,
                                    DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl)),
                     8);
    assert_int_equal(evaluate(BYTES(DW_OP_const1s, 0xf0, DW_OP_lit2, DW_OP_shra, DW_OP_neg)), 4);
    assert_int_equal(
        evaluate(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit9, DW_OP_rot, DW_OP_drop, DW_OP_minus)), 8);
    assert_int_equal(evaluate(BYTES(DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit5)), 7);
    assert_int_equal(evaluate(BYTES(DW_OP_lit7, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit5)), 5);
}

static void bad_expressions_fail(void **state) {
    (void)state;
    assert_int_equal(evaluate(BYTES(DW_OP_breg3, 24, DW_OP_deref)), -STEP_UNREADABLE);
    assert_int_equal(evaluate(BYTES(DW_OP_breg1, 0)), -STEP_FAILED);
    assert_int_equal(evaluate(BYTES(DW_OP_skip, 0xfd, 0xff)), -STEP_FAILED);
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div)), -STEP_FAILED);
    assert_int_equal(evaluate(BYTES(DW_OP_plus)), -STEP_FAILED);
    assert_int_equal(evaluate(BYTES(DW_OP_const4u, 1)), -STEP_FAILED);
}

/* 0 if there is none. */
static uint64_t return_address_at(uint64_t offset, const uint8_t *program, size_t size) {
    static const uint8_t initial[] = {DW_CFA_def_cfa, REGISTER_SP, 8, DW_CFA_offset | RETURN_COLUMN,
                                      1};
    const struct unwind_rules rules = {1,
                                       -8,
                                       RETURN_COLUMN,
                                       .initial = initial,
                                       .initial_size = sizeof initial,
                                       .program = program,
                                       .program_size = size};
    struct row row;
    struct frame_state caller;
    struct stack_copy stack = copy();
    return cfi_row_at(&rules, offset, &row) && row_apply(&row, &stack, &frame, &caller) == STEP_DONE
               ? caller.registers.pc
               : 0;
}

static void a_remembered_state_has_the_frame_address_too(void **state) {
    (void)state;
    static const uint8_t program[] = {
        DW_CFA_def_cfa_offset, 24, DW_CFA_advance_loc | 4, DW_CFA_remember_state,
        DW_CFA_def_cfa_offset, 8,  DW_CFA_advance_loc1,    1,
        DW_CFA_restore_state};
    assert_int_equal(return_address_at(3, program, sizeof program), 0x33);
    assert_int_equal(return_address_at(4, program, sizeof program), 0x11);
    assert_int_equal(return_address_at(5, program, sizeof program), 0x33);
}

static void a_register_after_an_expression_keeps_the_offset(void **state) {
    (void)state;
    assert_int_equal(return_address_at(0, BYTES(DW_CFA_def_cfa_expression, 2, DW_OP_breg3, 24)),
                     0x44);
    assert_int_equal(return_address_at(0, BYTES(DW_CFA_def_cfa_expression, 2, DW_OP_breg3, 24,
                                                DW_CFA_def_cfa_register, 3)),
                     0x2222);
}

static void malformed_instructions_give_no_row(void **state) {
    (void)state;
    assert_int_equal(return_address_at(0, BYTES(DW_CFA_restore_state)), 0);
    assert_int_equal(return_address_at(0, BYTES(DW_CFA_def_cfa_expression, 9, DW_OP_lit0)), 0);
    assert_int_equal(return_address_at(0, BYTES(DW_CFA_high_user, 0)), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions),
        cmocka_unit_test(bad_expressions_fail),
        cmocka_unit_test(a_remembered_state_has_the_frame_address_too),
        cmocka_unit_test(a_register_after_an_expression_keeps_the_offset),
        cmocka_unit_test(malformed_instructions_give_no_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
