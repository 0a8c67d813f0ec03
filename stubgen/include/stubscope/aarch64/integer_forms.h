/* The classes of integer instructions: which operands each takes, and where their bits go. */
#pragma once

#include <stubscope/aarch64/encoding.h>

enum {
    A64_SUBTRACTS = 1 << 30,
    A64_SETS_FLAGS = 1 << 29,
    A64_ANDS = 3 << 29,
};

MASM_INLINE a64_bits a64_form_rr(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn) {
    return opcode | a64_or_zr(rd, A64_RD) | a64_or_zr(rn, A64_RN);
}

MASM_INLINE a64_bits a64_form_rrr(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                  struct a64_gpr rm) {
    return a64_form_rr(opcode, rd, rn) | a64_or_zr(rm, A64_RM);
}

MASM_INLINE a64_bits a64_form_rrrr(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                   struct a64_gpr rm, struct a64_gpr ra) {
    return a64_form_rrr(opcode, rd, rn, rm) | a64_or_zr(ra, A64_RA);
}

MASM_INLINE a64_bits a64_form_shifted(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                      struct a64_shifted rm) {
    return a64_form_rrr(opcode, rd, rn, rm.reg) | a64_below(rm.shift, A64_ROR + 1, 22) |
           a64_below(rm.amount, a64_width(opcode), 10);
}

MASM_INLINE a64_bits a64_add_registers(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn) {
    return opcode | a64_or_sp(rn, A64_RN) |
           (opcode & A64_SETS_FLAGS ? a64_or_zr(rd, A64_RD) : a64_or_sp(rd, A64_RD));
}

MASM_INLINE a64_bits a64_form_add_extended(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                           struct a64_extended rm) {
    return a64_add_registers(opcode | 1 << 21, rd, rn) | a64_or_zr(rm.reg, A64_RM) |
           a64_below(rm.extension, A64_SXTX + 1, 13) | a64_below(rm.amount, 5, 10);
}

/* Only the extended form can name sp. */
MASM_INLINE a64_bits a64_form_add_shifted(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                          struct a64_shifted rm) {
    if (MASM_UNLIKELY((rd.code | rn.code) > A64_ZR) && rm.shift == A64_LSL)
        return a64_form_add_extended(
            opcode, rd, rn,
            (struct a64_extended){rm.reg, opcode & A64_X ? A64_UXTX : A64_UXTW, rm.amount});
    return a64_form_shifted(opcode, rd, rn, rm) |
           a64_unless(rm.shift != A64_ROR, A64_BAD_IMMEDIATE);
}

MASM_INLINE a64_bits a64_form_add_register(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                           struct a64_gpr rm) {
    return a64_form_add_shifted(opcode, rd, rn, (struct a64_shifted){rm, A64_LSL, 0});
}

/* 12 bits, perhaps shifted by 12. A negative one turns add into sub, and sub into add. */
MASM_INLINE a64_bits a64_form_add_immediate(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                            int64_t value) {
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    a64_bits field = MASM_LIKELY(magnitude < 4096)     ? magnitude << 10
                     : magnitude & ~UINT64_C(0xfff000) ? A64_BAD_IMMEDIATE
                                                       : magnitude >> 2 | 1 << 22;
    opcode = (opcode & 0xe0000000) ^ (value < 0 ? A64_SUBTRACTS : 0);
    return a64_add_registers(opcode | 0x11000000, rd, rn) | field;
}

MASM_INLINE a64_bits a64_form_logic_immediate(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                              int64_t value) {
    return (opcode & 0xe0000000) | 0x12000000 | a64_bitmask(value, a64_width(opcode)) |
           a64_or_zr(rn, A64_RN) |
           ((opcode & A64_ANDS) == A64_ANDS ? a64_or_zr(rd, A64_RD) : a64_or_sp(rd, A64_RD));
}

MASM_INLINE a64_bits a64_form_move(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn) {
    return MASM_UNLIKELY(rd.code == A64_SP || rn.code == A64_SP)
               ? a64_form_add_immediate(opcode & A64_X, rd, rn, 0)
               : a64_form_rrr(opcode, rd, A64_ZERO, rn);
}

MASM_INLINE a64_bits a64_form_wide(a64_bits opcode, struct a64_gpr rd, int64_t value,
                                   int64_t shift) {
    return opcode | a64_or_zr(rd, A64_RD) | a64_below(value, 1 << 16, 5) |
           a64_below(shift, a64_width(opcode), 17) | a64_unless(shift % 16 == 0, A64_BAD_IMMEDIATE);
}

/* Bitfield instructions repeat their width in bit 22. */
MASM_INLINE a64_bits a64_with_n(a64_bits opcode) {
    return opcode | (opcode & A64_X) >> 9;
}

MASM_INLINE bool a64_field_fits(a64_bits opcode, int64_t lowest, int64_t count) {
    return lowest >= 0 && count > 0 && count <= a64_width(opcode) - lowest;
}

MASM_INLINE a64_bits a64_form_extract(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                      int64_t lowest, int64_t count) {
    if (MASM_UNLIKELY(!a64_field_fits(opcode, lowest, count)))
        return A64_BAD_IMMEDIATE;
    return a64_form_rr(a64_with_n(opcode), rd, rn) |
           (a64_bits)(lowest << 16 | (lowest + count - 1) << 10);
}

MASM_INLINE a64_bits a64_form_insert(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                     int64_t lowest, int64_t count) {
    if (!a64_field_fits(opcode, lowest, count))
        return A64_BAD_IMMEDIATE;
    return a64_form_rr(a64_with_n(opcode), rd, rn) |
           (a64_bits)((-lowest & (a64_width(opcode) - 1)) << 16 | (count - 1) << 10);
}

MASM_INLINE a64_bits a64_form_funnel(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                     struct a64_gpr rm, int64_t lowest) {
    return a64_form_rrr(a64_with_n(opcode), rd, rn, rm) | a64_below(lowest, a64_width(opcode), 10);
}

/* A shift by a constant is a case of ubfiz, ubfx, sbfx or extr. */
MASM_INLINE a64_bits a64_form_shift_immediate(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                              int64_t amount) {
    a64_bits wide = opcode & A64_X;
    int64_t rest = a64_width(opcode) - (amount & 63);
    switch ((enum a64_shift)(opcode >> 10 & 3)) {
    case A64_LSL:
        return a64_form_insert(wide | 0x53000000, rd, rn, amount, rest);
    case A64_LSR:
        return a64_form_extract(wide | 0x53000000, rd, rn, amount, rest);
    case A64_ASR:
        return a64_form_extract(wide | 0x13000000, rd, rn, amount, rest);
    default:
        return a64_form_funnel(wide | 0x13800000, rd, rn, rn, amount);
    }
}

MASM_INLINE a64_bits a64_form_select(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                     struct a64_gpr rm, enum a64_condition condition) {
    return a64_form_rrr(opcode, rd, rn, rm) | a64_when(condition, 12);
}

MASM_INLINE a64_bits a64_form_change_if(a64_bits opcode, struct a64_gpr rd, struct a64_gpr rn,
                                        enum a64_condition condition) {
    return a64_form_select(opcode, rd, rn, rn, a64_negate(condition));
}

MASM_INLINE a64_bits a64_form_compare_if(a64_bits opcode, struct a64_gpr rn, struct a64_gpr rm,
                                         int64_t flags, enum a64_condition condition) {
    return opcode | a64_or_zr(rn, A64_RN) | a64_or_zr(rm, A64_RM) | a64_below(flags, 16, 0) |
           a64_when(condition, 12);
}

MASM_INLINE a64_bits a64_form_compare_immediate_if(a64_bits opcode, struct a64_gpr rn,
                                                   int64_t value, int64_t flags,
                                                   enum a64_condition condition) {
    return a64_form_compare_if(opcode | 1 << 11, rn, (struct a64_gpr){0}, flags, condition) |
           a64_below(value, 32, A64_RM);
}

// clang-format off
#define A64_IF_SHIFTABLE struct a64_gpr: a64_form_rrr, struct a64_shifted: a64_form_shifted

#define A64_ADD(opcode, a, rd, rn, last)                                                    \
    A64_PUT(_Generic((last), struct a64_gpr: a64_form_add_register,                         \
                     struct a64_shifted: a64_form_add_shifted,                              \
                     struct a64_extended: a64_form_add_extended,                            \
                     A64_IF_INTEGER(a64_form_add_immediate)), opcode, a, rd, rn, last)
#define A64_LOGIC(opcode, a, rd, rn, last)                                                  \
    A64_PUT(_Generic((last), A64_IF_SHIFTABLE, A64_IF_INTEGER(a64_form_logic_immediate)),   \
            opcode, a, rd, rn, last)
#define A64_LOGIC_NOT(opcode, a, rd, rn, last) \
    A64_PUT(_Generic((last), A64_IF_SHIFTABLE), opcode, a, rd, rn, last)
#define A64_NEGATE(opcode, a, rd, last)                                                     \
    A64_PUT(_Generic((last), struct a64_gpr: a64_form_add_register,                         \
                     struct a64_shifted: a64_form_add_shifted), opcode, a, rd, A64_ZERO, last)
#define A64_SHIFT(opcode, a, rd, rn, by)                                                    \
    A64_PUT(_Generic((by), struct a64_gpr: a64_form_rrr,                                    \
                     A64_IF_INTEGER(a64_form_shift_immediate)), opcode, a, rd, rn, by)
#define A64_COMPARE_IF(opcode, a, rn, with, flags, condition)                               \
    A64_PUT(_Generic((with), struct a64_gpr: a64_form_compare_if,                           \
                     A64_IF_INTEGER(a64_form_compare_immediate_if)),                        \
            opcode, a, rn, with, A64_INTEGER(flags), condition)
// clang-format on

#define A64_COMPARE(opcode, a, rn, last) A64_ADD(opcode, a, A64_ZERO, rn, last)
#define A64_TEST(opcode, a, rn, last) A64_LOGIC(opcode, a, A64_ZERO, rn, last)
#define A64_NOT(opcode, a, rd, last) A64_LOGIC_NOT(opcode, a, rd, A64_ZERO, last)
#define A64_MOVE(...) A64_PUT(a64_form_move, __VA_ARGS__)
#define A64_RR(...) A64_PUT(a64_form_rr, __VA_ARGS__)
#define A64_RRR(...) A64_PUT(a64_form_rrr, __VA_ARGS__)
#define A64_RRRR(...) A64_PUT(a64_form_rrrr, __VA_ARGS__)
#define A64_SELECT(...) A64_PUT(a64_form_select, __VA_ARGS__)
#define A64_CHANGE_IF(...) A64_PUT(a64_form_change_if, __VA_ARGS__)
#define A64_SET_IF(opcode, a, rd, condition) A64_CHANGE_IF(opcode, a, rd, A64_ZERO, condition)
#define A64_WIDE(opcode, a, rd, value, shift) \
    A64_PUT(a64_form_wide, opcode, a, rd, A64_INTEGER(value), A64_INTEGER(shift))
#define A64_EXTRACT(opcode, a, rd, rn, lowest, count) \
    A64_PUT(a64_form_extract, opcode, a, rd, rn, A64_INTEGER(lowest), A64_INTEGER(count))
#define A64_INSERT(opcode, a, rd, rn, lowest, count) \
    A64_PUT(a64_form_insert, opcode, a, rd, rn, A64_INTEGER(lowest), A64_INTEGER(count))
#define A64_FUNNEL(opcode, a, rd, rn, rm, lowest) \
    A64_PUT(a64_form_funnel, opcode, a, rd, rn, rm, A64_INTEGER(lowest))
