/* The classes of branches and of system instructions. */
#pragma once

#include <stubscope/aarch64/encoding.h>

enum a64_barrier {
    A64_ISHLD = 9,
    A64_ISHST = 10,
    A64_ISH = 11,
    A64_LD = 13,
    A64_ST = 14,
    A64_SY = 15,
};

/* op0, op1, CRn, CRm and op2, side by side. */
enum a64_system_register {
    A64_MIDR_EL1 = 0xc000,
    A64_ID_AA64ISAR0_EL1 = 0xc030,
    A64_CTR_EL0 = 0xd801,
    A64_DCZID_EL0 = 0xd807,
    A64_NZCV = 0xda10,
    A64_FPCR = 0xda20,
    A64_FPSR = 0xda21,
    A64_TPIDR_EL0 = 0xde82,
    A64_CNTVCT_EL0 = 0xdf02,
};

MASM_INLINE a64_bits a64_form_test_bit(a64_bits opcode, struct a64_gpr reg, int64_t bit) {
    return opcode | a64_or_zr(reg, A64_RD) | a64_below(bit & 31, 32, 19) |
           a64_below(bit >> 5, 2, 31);
}

MASM_INLINE a64_bits a64_form_barrier(a64_bits opcode, enum a64_barrier barrier) {
    return opcode | a64_below(barrier, 16, 8);
}

MASM_INLINE a64_bits a64_form_system(a64_bits opcode, struct a64_gpr reg,
                                     enum a64_system_register name) {
    return opcode | a64_or_zr(reg, A64_RD) | a64_below((int64_t)name - 0x8000, 0x8000, 5);
}

// clang-format off
#define A64_PUT_TO(field, bits, a, place)                                                   \
    _Generic((place), struct masm_label: a64_put_to_label,                                  \
             struct a64_target: a64_put_to_target)(MASM_HERE(a), bits, field, place)
// clang-format on

#define A64_BRANCH(opcode, a, place) A64_PUT_TO(A64_RELOCATE_26, opcode, a, place)
#define A64_BRANCH_IF(opcode, a, condition, place) \
    A64_PUT_TO(A64_RELOCATE_19, (opcode) | a64_when(condition, 0), a, place)
#define A64_BRANCH_ON_ZERO(opcode, a, reg, place) \
    A64_PUT_TO(A64_RELOCATE_19, (opcode) | a64_or_zr(reg, A64_RD), a, place)
#define A64_BRANCH_ON_BIT(opcode, a, reg, bit, place) \
    A64_PUT_TO(A64_RELOCATE_14, a64_form_test_bit(opcode, reg, A64_INTEGER(bit)), a, place)
#define A64_ADDRESS(opcode, a, rd, place) \
    A64_PUT_TO(A64_RELOCATE_ADR, (opcode) | a64_or_zr(rd, A64_RD), a, place)
#define A64_PAGE(opcode, a, rd, target) \
    a64_put_to_target(MASM_HERE(a), (opcode) | a64_or_zr(rd, A64_RD), A64_RELOCATE_ADRP, target)

#define A64_FIXED(opcode, a) a64_put(MASM_HERE(a), opcode)
#define A64_INDIRECT(opcode, a, reg) A64_FIXED((opcode) | a64_or_zr(reg, A64_RN), a)
#define A64_CACHE(opcode, a, reg) A64_FIXED((opcode) | a64_or_zr(reg, A64_RD), a)
#define A64_TRAP(opcode, a, code) A64_FIXED((opcode) | a64_below(A64_INTEGER(code), 1 << 16, 5), a)
#define A64_BARRIER(...) A64_PUT(a64_form_barrier, __VA_ARGS__)
#define A64_READ_SYSTEM(...) A64_PUT(a64_form_system, __VA_ARGS__)
#define A64_WRITE_SYSTEM(opcode, a, name, reg) A64_READ_SYSTEM(opcode, a, reg, name)
