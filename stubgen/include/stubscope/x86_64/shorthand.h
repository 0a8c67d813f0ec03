/* Short names without a prefix, for files of generators. ASM() expects the assembler in `a`. */
#pragma once

#include <stubscope/x86_64.h>

#define ASM(mnemonic, ...) x64_##mnemonic(a, ##__VA_ARGS__)
#define LABEL(name) MASM_LABEL(a, name)

#define X64_NAME_ static const __attribute__((unused))

// clang-format off
X64_NAME_ struct x64_gpr
    rax = {X64_RAX}, rcx = {X64_RCX}, rdx = {X64_RDX}, rbx = {X64_RBX},
    rsp = {X64_RSP}, rbp = {X64_RBP}, rsi = {X64_RSI}, rdi = {X64_RDI},
    r8  = {X64_R8},  r9  = {X64_R9},  r10 = {X64_R10}, r11 = {X64_R11},
    r12 = {X64_R12}, r13 = {X64_R13}, r14 = {X64_R14}, r15 = {X64_R15};
X64_NAME_ struct x64_gpr
    arg0 = {X64_RDI}, arg1 = {X64_RSI}, arg2 = {X64_RDX},
    arg3 = {X64_RCX}, arg4 = {X64_R8},  arg5 = {X64_R9};
X64_NAME_ struct x64_cl cl = {0};
X64_NAME_ struct x64_mask k1 = {1}, k2 = {2}, k3 = {3}, k4 = {4}, k5 = {5}, k6 = {6}, k7 = {7};

#define X64_VECTORS_(n)                    \
    X64_NAME_ struct x64_xmm xmm##n = {n}; \
    X64_NAME_ struct x64_ymm ymm##n = {n}; \
    X64_NAME_ struct x64_zmm zmm##n = {n};
X64_VECTORS_(0)  X64_VECTORS_(1)  X64_VECTORS_(2)  X64_VECTORS_(3)
X64_VECTORS_(4)  X64_VECTORS_(5)  X64_VECTORS_(6)  X64_VECTORS_(7)
X64_VECTORS_(8)  X64_VECTORS_(9)  X64_VECTORS_(10) X64_VECTORS_(11)
X64_VECTORS_(12) X64_VECTORS_(13) X64_VECTORS_(14) X64_VECTORS_(15)

#define X64_SHORT_CONDITION_(name, code) X64_NAME_ enum x64_condition CC_##name = X64_CC_##name;
X64_CONDITIONS(X64_SHORT_CONDITION_)
// clang-format on

/* Any register by number. AVX-512 has vectors up to 31. */
#define xmm(code) ((struct x64_xmm){masm_register_code((uint64_t)(code))})
#define ymm(code) ((struct x64_ymm){masm_register_code((uint64_t)(code))})
#define zmm(code) ((struct x64_zmm){masm_register_code((uint64_t)(code))})

#define mem(base, displacement) x64_mem(base, displacement)
#define mem_index(base, index, scale) x64_mem_index(base, index, scale, 0)
#define mem_index_at(base, index, scale, displacement) \
    x64_mem_index(base, index, scale, displacement)
#define mem_label(label) x64_mem_label(label)
#define mem_external(pointer) x64_mem_external((uintptr_t)(pointer))
