/* The operand forms that each class of integer instruction takes. Where several encodings exist,
 * the choice is that of GNU as. */
#pragma once

#include <stubscope/x86_64/encoding.h>

MASM_INLINE void x64_alu_store(struct masm *a, x64_opcode op, struct x64_mem to,
                               struct x64_gpr from) {
    x64_encode(a, x64_sized(op | x64_digit_in_opcode(op)), from.code, to, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_alu_load(struct masm *a, x64_opcode op, struct x64_gpr to,
                              struct x64_mem from) {
    x64_alu_store(a, op | 2, from, to);
}

MASM_INLINE void x64_alu_immediate(struct masm *a, x64_opcode op, struct x64_mem to,
                                   int64_t value) {
    struct x64_immediate immediate = x64_full_immediate(a, op, value);
    bool extended = !(op & X64_RM8) && x64_fits_8(immediate.value);
    if (MASM_UNLIKELY(x64_is_accumulator(to) && !extended)) {
        x64_encode_short(a, x64_sized(op | x64_digit_in_opcode(op) | 4), 0, immediate);
        return;
    }
    immediate.size = extended ? 1 : immediate.size;
    x64_encode_digit(a, x64_sized(op | 0x80) | (extended ? 2 : 0), to, immediate);
}

MASM_INLINE void x64_mov_store(struct masm *a, x64_opcode op, struct x64_mem to,
                               struct x64_gpr from) {
    x64_encode(a, x64_sized(op | 0x88), from.code, to, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_mov_load(struct masm *a, x64_opcode op, struct x64_gpr to,
                              struct x64_mem from) {
    x64_mov_store(a, op | 2, from, to);
}

MASM_INLINE void x64_mov_immediate(struct masm *a, x64_opcode op, struct x64_mem to,
                                   int64_t value) {
    bool to_register = to.mode == X64_MODE_REGISTER;
    if (to_register && (op & X64_Q) && !x64_fits_32(value))
        x64_encode_short(a, op | 0xb8, to.base, (struct x64_immediate){value, 8});
    else if (to_register && !(op & X64_Q))
        x64_encode_short(a, op | (op & X64_RM8 ? 0xb0 : 0xb8), to.base,
                         x64_full_immediate(a, op, value));
    else
        x64_encode_digit(a, x64_sized(op | 0xc6), to, x64_full_immediate(a, op, value));
}

MASM_INLINE void x64_test_store(struct masm *a, x64_opcode op, struct x64_mem left,
                                struct x64_gpr right) {
    x64_encode(a, x64_sized(op | 0x84), right.code, left, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_test_load(struct masm *a, x64_opcode op, struct x64_gpr left,
                               struct x64_mem right) {
    x64_test_store(a, op, right, left);
}

MASM_INLINE void x64_test_immediate(struct masm *a, x64_opcode op, struct x64_mem left,
                                    int64_t value) {
    struct x64_immediate immediate = x64_full_immediate(a, op, value);
    if (MASM_UNLIKELY(x64_is_accumulator(left)))
        x64_encode_short(a, x64_sized(op | 0xa8), 0, immediate);
    else
        x64_encode_digit(a, x64_sized(op | 0xf6), left, immediate);
}

MASM_INLINE void x64_exchange(struct masm *a, x64_opcode op, struct x64_mem left, uint8_t right) {
    bool short_form = left.mode == X64_MODE_REGISTER && !(op & X64_RM8) && !(left.base && right);
    uint8_t other = left.base | right;
    /* 0x90 is a no-op, and would not clear the upper half of rax. */
    if (!short_form || (other == X64_RAX && x64_width(op) == 4))
        x64_encode(a, x64_sized(op | 0x86), right, left, X64_NO_IMMEDIATE);
    else
        x64_encode_short(a, (other ? op : op & X64_W) | 0x90, other, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_shift_cl(struct masm *a, x64_opcode op, struct x64_mem to, struct x64_cl cl) {
    (void)cl;
    x64_encode_digit(a, x64_sized(op | 0xd2), to, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_shift_immediate(struct masm *a, x64_opcode op, struct x64_mem to,
                                     int64_t count) {
    struct x64_immediate immediate = x64_small_immediate(a, count, x64_width(op) * 8);
    immediate.size = count != 1;
    x64_encode_digit(a, x64_sized(op | 0xc0) | (count == 1 ? 0x10 : 0), to, immediate);
}

MASM_INLINE void x64_double_shift_cl(struct masm *a, x64_opcode op, struct x64_mem to,
                                     struct x64_gpr from, struct x64_cl cl) {
    (void)cl;
    x64_encode(a, op + 1, from.code, to, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_double_shift_immediate(struct masm *a, x64_opcode op, struct x64_mem to,
                                            struct x64_gpr from, int64_t count) {
    x64_encode(a, op, from.code, to, x64_small_immediate(a, count, x64_width(op) * 8));
}

MASM_INLINE void x64_bit_register(struct masm *a, x64_opcode op, struct x64_mem word,
                                  struct x64_gpr bit) {
    x64_encode(a, op | X64_0F | 0x83 | x64_digit_in_opcode(op), bit.code, word, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_bit_immediate(struct masm *a, x64_opcode op, struct x64_mem word,
                                   int64_t bit) {
    x64_encode_digit(a, op | X64_0F | 0xba, word, x64_small_immediate(a, bit, x64_width(op) * 8));
}

MASM_INLINE void x64_multiply(struct masm *a, x64_opcode op, struct x64_gpr to, struct x64_mem from,
                              int64_t factor) {
    struct x64_immediate immediate = x64_full_immediate(a, op, factor);
    bool extended = x64_fits_8(immediate.value);
    immediate.size = extended ? 1 : immediate.size;
    x64_encode(a, op | (extended ? 0x6b : 0x69), to.code, from, immediate);
}

MASM_INLINE void x64_encode_if(struct masm *a, x64_opcode op, enum x64_condition condition,
                               uint8_t reg, struct x64_mem rm) {
    x64_encode(a, x64_if(a, op, condition), reg, rm, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_push_register(struct masm *a, struct x64_gpr from) {
    x64_encode_short(a, 0x50, from.code, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_push_memory(struct masm *a, struct x64_mem from) {
    x64_encode_digit(a, X64_DIGIT(6) | 0xff, from, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_push_immediate(struct masm *a, int64_t value) {
    struct x64_immediate immediate = x64_full_immediate(a, X64_Q, value);
    immediate.size = x64_fits_8(value) ? 1 : 4;
    x64_encode_short(a, x64_fits_8(value) ? 0x6a : 0x68, 0, immediate);
}

MASM_INLINE void x64_pop_register(struct masm *a, struct x64_gpr to) {
    x64_encode_short(a, 0x58, to.code, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_pop_memory(struct masm *a, struct x64_mem to) {
    x64_encode_digit(a, 0x8f, to, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_return(struct masm *a, int64_t popped) {
    x64_require(a, (uint64_t)popped <= UINT16_MAX, "immediate out of range");
    x64_encode_short(a, popped ? 0xc2 : 0xc3, 0, (struct x64_immediate){popped, popped ? 2 : 0});
}

MASM_INLINE void x64_branch_to_memory(struct masm *a, enum x64_branch branch,
                                      enum x64_condition none, struct x64_mem target) {
    (void)none;
    x64_encode(a, 0xff, branch == X64_BRANCH_CALL ? 2 : 4, target, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_branch_to_register(struct masm *a, enum x64_branch branch,
                                        enum x64_condition none, struct x64_gpr target) {
    x64_branch_to_memory(a, branch, none, x64_rm_gpr(target));
}

// clang-format off

/* Each takes a register or an immediate, which it makes an int64_t. */
#define X64_OR_INTEGER(kind, x) _Generic((x), struct x64_##kind: (x), default: \
    X64_INTEGER(_Generic((x), struct x64_##kind: 0, default: (x))))
#define X64_ANY_SOURCE(x) _Generic((x), struct x64_gpr: (x), struct x64_mem: (x), default: \
    X64_INTEGER(_Generic((x), struct x64_gpr: 0, struct x64_mem: 0, default: (x))))

/* (r/m, r), (r, m) and (r/m, immediate) */
#define X64_BINARY(family, op, a, to, from)                                          \
    _Generic((from), struct x64_gpr: family##_store, struct x64_mem: family##_load,  \
             default: family##_immediate)(MASM_HERE(a), op,                          \
        _Generic((from), struct x64_mem: (to), default: X64_RM(gpr, to)), X64_ANY_SOURCE(from))
#define X64_ALU(...) X64_BINARY(x64_alu, __VA_ARGS__)
#define X64_MOV(...) X64_BINARY(x64_mov, __VA_ARGS__)
#define X64_TEST(...) X64_BINARY(x64_test, __VA_ARGS__)

#define X64_LOAD(op, a, to, from) \
    x64_encode(MASM_HERE(a), op, X64_CODE(gpr, to), X64_RM(gpr, from), X64_NO_IMMEDIATE)
#define X64_STORE(op, a, to, from) X64_LOAD(op, a, from, to)
#define X64_ADDRESS(op, a, to, from) X64_LOAD(op, a, to, X64_MEM(from))
#define X64_EXCHANGE(op, a, left, right) \
    x64_exchange(MASM_HERE(a), op, X64_RM(gpr, left), X64_CODE(gpr, right))
#define X64_UNARY(op, a, operand) \
    x64_encode_digit(MASM_HERE(a), op, X64_RM(gpr, operand), X64_NO_IMMEDIATE)
#define X64_MEMORY(op, a, operand) X64_UNARY(op, a, X64_MEM(operand))
#define X64_REGISTER(op, a, operand) \
    x64_encode_short(MASM_HERE(a), op, X64_CODE(gpr, operand), X64_NO_IMMEDIATE)
#define X64_CONSTANT(op, a, to, value) \
    x64_encode_short(MASM_HERE(a), op, X64_CODE(gpr, to), (struct x64_immediate){X64_INTEGER(value), 8})
#define X64_MOVE_IF(op, a, condition, to, from) \
    x64_encode_if(MASM_HERE(a), op, condition, X64_CODE(gpr, to), X64_RM(gpr, from))
#define X64_SET_IF(op, a, condition, to) x64_encode_if(MASM_HERE(a), op, condition, 0, X64_RM(gpr, to))
#define X64_MULTIPLY(op, a, to, from, factor) \
    x64_multiply(MASM_HERE(a), op, to, X64_RM(gpr, from), X64_INTEGER(factor))

#define X64_SHIFT(op, a, to, count)                                              \
    _Generic((count), struct x64_cl: x64_shift_cl, default: x64_shift_immediate) \
        (MASM_HERE(a), op, X64_RM(gpr, to), X64_OR_INTEGER(cl, count))
#define X64_DOUBLE_SHIFT(op, a, to, from, count)                                               \
    _Generic((count), struct x64_cl: x64_double_shift_cl, default: x64_double_shift_immediate) \
        (MASM_HERE(a), op, X64_RM(gpr, to), from, X64_OR_INTEGER(cl, count))
#define X64_BIT(op, a, word, bit)                                                 \
    _Generic((bit), struct x64_gpr: x64_bit_register, default: x64_bit_immediate) \
        (MASM_HERE(a), op, X64_RM(gpr, word), X64_OR_INTEGER(gpr, bit))
/* (r, r/m, r), with a VEX prefix */
#define X64_BMI(op, a, to, from, control)                                                   \
    x64_encode_avx(MASM_HERE(a), (op) | X64_VEX, X64_CODE(gpr, to), X64_CODE(gpr, control), \
                   X64_RM(gpr, from), 0, X64_NO_IMMEDIATE)

#define X64_PUSH(a, from)                                                                \
    _Generic((from), struct x64_gpr: x64_push_register, struct x64_mem: x64_push_memory, \
             default: x64_push_immediate)(MASM_HERE(a), X64_ANY_SOURCE(from))
#define X64_POP(a, to) \
    _Generic((to), struct x64_gpr: x64_pop_register, struct x64_mem: x64_pop_memory)(MASM_HERE(a), to)
#define X64_RETURN(a, popped) x64_return(MASM_HERE(a), X64_INTEGER(popped))

#define X64_BRANCH(branch, a, target)                                                           \
    _Generic((target), struct masm_label: x64_branch_to_label,                                  \
             struct x64_target: x64_branch_to_target, struct x64_gpr: x64_branch_to_register,   \
             struct x64_mem: x64_branch_to_memory)(MASM_HERE(a), branch, X64_CC_OVERFLOW, target)
#define X64_BRANCH_WHEN(branch, a, condition, target)          \
    _Generic((target), struct masm_label: x64_branch_to_label, \
             struct x64_target: x64_branch_to_target)(MASM_HERE(a), branch, condition, target)
#define X64_SHORT_BRANCH(branch, a, label) \
    x64_branch_to_label(MASM_HERE(a), branch, X64_CC_OVERFLOW, label)
#define X64_SHORT_BRANCH_WHEN(branch, a, condition, label) \
    x64_branch_to_label(MASM_HERE(a), branch, condition, label)
// clang-format on
