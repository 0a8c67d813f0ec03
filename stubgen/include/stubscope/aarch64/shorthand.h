/* Short names without a prefix, for files of generators. ASM() expects the assembler in `a`. */
#pragma once

#include <stubscope/aarch64.h>

#define ASM(mnemonic, ...) a64_##mnemonic(a, ##__VA_ARGS__)
#define LABEL(name) MASM_LABEL(a, name)

#define A64_NAME_ static const __attribute__((unused))

// clang-format off
#define A64_REGISTERS_(n)                \
    A64_NAME_ struct a64_gpr x##n = {n}; \
    A64_NAME_ struct a64_vreg v##n = {n};
A64_REGISTERS_(0)  A64_REGISTERS_(1)  A64_REGISTERS_(2)  A64_REGISTERS_(3)  A64_REGISTERS_(4)
A64_REGISTERS_(5)  A64_REGISTERS_(6)  A64_REGISTERS_(7)  A64_REGISTERS_(8)  A64_REGISTERS_(9)
A64_REGISTERS_(10) A64_REGISTERS_(11) A64_REGISTERS_(12) A64_REGISTERS_(13) A64_REGISTERS_(14)
A64_REGISTERS_(15) A64_REGISTERS_(16) A64_REGISTERS_(17) A64_REGISTERS_(18) A64_REGISTERS_(19)
A64_REGISTERS_(20) A64_REGISTERS_(21) A64_REGISTERS_(22) A64_REGISTERS_(23) A64_REGISTERS_(24)
A64_REGISTERS_(25) A64_REGISTERS_(26) A64_REGISTERS_(27) A64_REGISTERS_(28) A64_REGISTERS_(29)
A64_REGISTERS_(30)
A64_NAME_ struct a64_vreg v31 = {31};
A64_NAME_ struct a64_gpr fp = {29}, lr = {30}, zr = {A64_ZR}, sp = {A64_SP};
A64_NAME_ struct a64_gpr
    arg0 = {0}, arg1 = {1}, arg2 = {2}, arg3 = {3}, arg4 = {4}, arg5 = {5}, arg6 = {6}, arg7 = {7};

A64_NAME_ struct a64_lanes
    T8B = {A64_8B}, T16B = {A64_16B}, T4H = {A64_4H}, T8H = {A64_8H},
    T2S = {A64_2S}, T4S  = {A64_4S},  T1D = {A64_1D}, T2D = {A64_2D};
A64_NAME_ struct a64_size BITS8 = {0}, BITS16 = {1}, BITS32 = {2}, BITS64 = {3};

#define A64_SHORT_CONDITION_(name) A64_NAME_ enum a64_condition CC_##name = A64_CC_##name;
A64_CONDITIONS(A64_SHORT_CONDITION_)
// clang-format on

/* Any register by number. */
#define gpr(code) ((struct a64_gpr){masm_register_code((uint64_t)(code))})
#define vreg(code) ((struct a64_vreg){masm_register_code((uint64_t)(code))})

#define lsl(reg, amount) a64_shifted(reg, A64_LSL, amount)
#define lsr(reg, amount) a64_shifted(reg, A64_LSR, amount)
#define asr(reg, amount) a64_shifted(reg, A64_ASR, amount)
#define ror(reg, amount) a64_shifted(reg, A64_ROR, amount)
#define uxtw(reg, amount) a64_extended(reg, A64_UXTW, amount)
#define sxtw(reg, amount) a64_extended(reg, A64_SXTW, amount)

#define mem(base, offset) a64_mem(base, offset)
#define mem_pre(base, offset) a64_mem_pre(base, offset)
#define mem_post(base, offset) a64_mem_post(base, offset)
#define mem_post_by(base, step) a64_mem_post_by(base, step)
#define mem_index(base, index, shift) a64_mem_index(base, a64_extended(index, A64_UXTX, shift))
#define mem_extended(base, index) a64_mem_index(base, index)
#define mem_label(label) a64_mem_label(label)
#define external(pointer) a64_external(pointer)
