/* The fields of an instruction. An operand that does not fit its field sets a bit above the
 * instruction's 32, so an encoder is one expression and a64_put makes the only test. */
#pragma once

#include <stubscope/aarch64/operands.h>

typedef uint64_t a64_bits;

/* Each fault has a bit of its own and the sign, which is the cheapest to test. */
#define A64_FAULT(number) (UINT64_C(1) << 63 | UINT64_C(1) << (32 + (number)))
#define A64_BAD_REGISTER A64_FAULT(0)
#define A64_BAD_IMMEDIATE A64_FAULT(1)
#define A64_BAD_ADDRESS A64_FAULT(2)
#define A64_BAD_LANES A64_FAULT(3)
#define A64_UNPREDICTABLE A64_FAULT(4)

/* The bit that makes an integer instruction work on 64 bits. */
#define A64_X UINT32_C(0x80000000)
#define A64_W UINT32_C(0)

/* Where registers lie. A load's or store's own register lies at A64_RD, and its second at A64_RA.
 */
enum a64_place {
    A64_RD = 0,
    A64_RN = 5,
    A64_RA = 10,
    A64_RM = 16,
};

/* The field that holds the distance to a label or a target. */
enum a64_relocation {
    A64_RELOCATE_26,
    A64_RELOCATE_19,
    A64_RELOCATE_14,
    A64_RELOCATE_ADR,
    A64_RELOCATE_ADRP,
    A64_RELOCATE_FAR, /* moves into x16 and a branch through it, made direct if that reaches */
};

STUBGEN_API __attribute__((cold)) void a64_refuse(struct masm *a, uint8_t *pc, uint8_t *limit,
                                                  a64_bits bits);
/* The N, immr and imms fields for a repeating run of ones. */
STUBGEN_API __attribute__((const)) a64_bits a64_bitmask(int64_t value, int64_t width);
STUBGEN_API void a64_put_to_label(struct masm *a, a64_bits bits, enum a64_relocation field,
                                  struct masm_label label);
STUBGEN_API void a64_put_to_target(struct masm *a, a64_bits bits, enum a64_relocation field,
                                   struct a64_target target);

MASM_INLINE bool a64_is_faulty(a64_bits bits) {
    return (int64_t)bits < 0;
}

/* The caller has made room. */
MASM_INLINE void a64_put(struct masm *a, a64_bits bits) {
    uint8_t *pc = a->pc, *limit = a->limit;
    if (MASM_UNLIKELY(a64_is_faulty(bits)))
        a64_refuse(masm_wiped(a), pc, limit, bits);
    /* Unlike memcpy, this store cannot change the cursor, which therefore stays in registers. */
    typedef uint32_t __attribute__((aligned(1))) word;
    *(word *)a->pc = (uint32_t)bits;
    a->pc += sizeof(word);
}

MASM_INLINE a64_bits a64_unless(bool holds, a64_bits fault) {
    return MASM_LIKELY(holds) ? 0 : fault;
}

MASM_INLINE int64_t a64_width(a64_bits opcode) {
    return opcode & A64_X ? 64 : 32;
}

MASM_INLINE a64_bits a64_or_zr(struct a64_gpr reg, enum a64_place place) {
    return (a64_bits)reg.code << place | a64_unless(reg.code <= A64_ZR, A64_BAD_REGISTER);
}

MASM_INLINE a64_bits a64_or_sp(struct a64_gpr reg, enum a64_place place) {
    if (MASM_LIKELY(reg.code < A64_ZR))
        return (a64_bits)reg.code << place;
    return reg.code == A64_SP ? (a64_bits)31 << place : A64_BAD_REGISTER;
}

MASM_INLINE a64_bits a64_vector(struct a64_vreg reg, enum a64_place place) {
    return (a64_bits)reg.code << place | a64_unless(reg.code < 32, A64_BAD_REGISTER);
}

/* A value from 0 up to, but not including, `limit`. */
MASM_INLINE a64_bits a64_below(int64_t value, int64_t limit, int place) {
    return MASM_LIKELY((uint64_t)value < (uint64_t)limit) ? (a64_bits)value << place
                                                          : A64_BAD_IMMEDIATE;
}

/* An offset, in units of 1 << scale bytes, as a signed field. */
MASM_INLINE a64_bits a64_signed(int64_t offset, int scale, int bit_count, int place) {
    int64_t units = offset >> scale, half = INT64_C(1) << (bit_count - 1);
    if (MASM_UNLIKELY(units < -half || units >= half || offset & ((1 << scale) - 1)))
        return A64_BAD_ADDRESS;
    return ((a64_bits)units & (a64_bits)(2 * half - 1)) << place;
}

MASM_INLINE a64_bits a64_when(enum a64_condition condition, int place) {
    return a64_below(condition, A64_CC_LE + 1, place);
}

#define A64_ZERO ((struct a64_gpr){A64_ZR})

/* Emits the instruction that `form` encodes from an opcode and operands. */
#define A64_PUT(form, opcode, a, ...) a64_put(MASM_HERE(a), (form)(opcode, __VA_ARGS__))
