/* Each kind of operand is a type of its own, so that the wrong kind does not compile. */
#pragma once

#include <stubscope/assembler.h>

struct x64_gpr {
    uint8_t code;
};
struct x64_xmm {
    uint8_t code;
};
struct x64_ymm {
    uint8_t code;
};
struct x64_zmm {
    uint8_t code;
};
struct x64_mask {
    uint8_t code;
};
/* The count of a shift that takes it from cl. */
struct x64_cl {
    uint8_t unused;
};
/* The target of a direct branch to code outside the batch. */
struct x64_target {
    uintptr_t address;
};

enum x64_gpr_code {
    X64_RAX,
    X64_RCX,
    X64_RDX,
    X64_RBX,
    X64_RSP,
    X64_RBP,
    X64_RSI,
    X64_RDI,
    X64_R8,
    X64_R9,
    X64_R10,
    X64_R11,
    X64_R12,
    X64_R13,
    X64_R14,
    X64_R15,
};

// clang-format off
#define X64_CONDITIONS(X)                                                          \
    X(OVERFLOW, 0) X(NO_OVERFLOW, 1) X(BELOW, 2)    X(ABOVE_EQUAL, 3)              \
    X(EQUAL, 4)    X(NOT_EQUAL, 5)   X(BELOW_EQUAL, 6) X(ABOVE, 7)                 \
    X(NEGATIVE, 8) X(POSITIVE, 9)    X(PARITY, 10)  X(NO_PARITY, 11)               \
    X(LESS, 12)    X(GREATER_EQUAL, 13) X(LESS_EQUAL, 14) X(GREATER, 15)           \
    X(CARRY, 2)    X(NO_CARRY, 3)    X(ZERO, 4)     X(NOT_ZERO, 5)
// clang-format on

#define X64_CONDITION_(name, code) X64_CC_##name = (code),
enum x64_condition {
    X64_CONDITIONS(X64_CONDITION_)
};

MASM_INLINE enum x64_condition x64_negate(enum x64_condition condition) {
    return (enum x64_condition)(condition ^ 1);
}

enum x64_mode {
    X64_MODE_REGISTER, /* only inside the encoders, where a register stands in for memory */
    X64_MODE_BASE,
    X64_MODE_BASE_INDEX,
    X64_MODE_INDEX,
    X64_MODE_ABSOLUTE,
    X64_MODE_LABEL,
    X64_MODE_EXTERNAL,
};

/* Fields are wide enough to hold a wrong value until an instruction refuses it. */
struct x64_mem {
    int64_t displacement; /* or the label, or the external address */
    uint32_t scale;
    uint8_t base;
    uint8_t index;
    uint8_t mode;
};

MASM_INLINE uint32_t x64_scale(int64_t scale) {
    return scale == (uint32_t)scale ? (uint32_t)scale : 0;
}

/* [base + displacement] */
MASM_INLINE struct x64_mem x64_mem(struct x64_gpr base, int64_t displacement) {
    return (struct x64_mem){displacement, 1, base.code, 0, X64_MODE_BASE};
}

/* [base + index * scale + displacement] */
MASM_INLINE struct x64_mem x64_mem_index(struct x64_gpr base, struct x64_gpr index, int64_t scale,
                                         int64_t displacement) {
    return (struct x64_mem){displacement, x64_scale(scale), base.code, index.code,
                            X64_MODE_BASE_INDEX};
}

/* [index * scale + displacement] */
MASM_INLINE struct x64_mem x64_mem_scaled(struct x64_gpr index, int64_t scale,
                                          int64_t displacement) {
    return (struct x64_mem){displacement, x64_scale(scale), 0, index.code, X64_MODE_INDEX};
}

/* [address], within 2 GB of zero */
MASM_INLINE struct x64_mem x64_mem_absolute(int64_t address) {
    return (struct x64_mem){address, 1, 0, 0, X64_MODE_ABSOLUTE};
}

/* [rip + ...] at a label */
MASM_INLINE struct x64_mem x64_mem_label(struct masm_label label) {
    return (struct x64_mem){label.id, 1, 0, 0, X64_MODE_LABEL};
}

/* [rip + ...] outside the batch. The commit fails if that lies more than 2 GB from the code. */
MASM_INLINE struct x64_mem x64_mem_external(uintptr_t address) {
    return (struct x64_mem){(int64_t)address, 1, 0, 0, X64_MODE_EXTERNAL};
}

/* [base + index * scale], where the index is a register or a constant */
MASM_INLINE struct x64_mem x64_mem_value(struct x64_gpr base, struct masm_value index,
                                         int64_t scale) {
    if (index.is_register)
        return x64_mem_index(base, (struct x64_gpr){index.register_code}, scale, 0);
    int64_t displacement;
    if (__builtin_mul_overflow(index.constant, scale, &displacement))
        displacement = INT64_MAX;
    return x64_mem(base, displacement);
}

/* As x64_mem_external, this must lie within 2 GB of the code. x64_call_far reaches anything. */
MASM_INLINE struct x64_target x64_target(uintptr_t address) {
    return (struct x64_target){address};
}
