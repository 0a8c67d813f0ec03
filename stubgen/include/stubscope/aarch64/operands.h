/* Each kind of operand is a type of its own, so that the wrong kind does not compile. */
#pragma once

#include <stubscope/assembler.h>

struct a64_gpr {
    uint8_t code;
};

/* Both encode as 31, and each field takes only one of them. */
enum {
    A64_ZR = 31,
    A64_SP = 63,
};

/* A floating-point or vector register. */
struct a64_vreg {
    uint8_t code;
};

/* How a vector divides into lanes. */
struct a64_lanes {
    uint8_t code;
};

enum a64_lanes_code {
    A64_8B,
    A64_16B,
    A64_4H,
    A64_8H,
    A64_2S,
    A64_4S,
    A64_1D,
    A64_2D,
};

/* Of an atomic access or of one lane: 1 << log2 bytes. */
struct a64_size {
    uint8_t log2;
};

/* Code or data outside the batch. */
struct a64_target {
    uintptr_t address;
};

// clang-format off
#define A64_CONDITIONS(X) \
    X(EQ) X(NE) X(HS) X(LO) X(MI) X(PL) X(VS) X(VC) X(HI) X(LS) X(GE) X(LT) X(GT) X(LE)
#define A64_CONDITION_(name) A64_CC_##name,
enum a64_condition { A64_CONDITIONS(A64_CONDITION_) };
// clang-format on

MASM_INLINE enum a64_condition a64_negate(enum a64_condition condition) {
    return (enum a64_condition)(condition ^ 1);
}

enum a64_shift {
    A64_LSL,
    A64_LSR,
    A64_ASR,
    A64_ROR,
};

struct a64_shifted {
    struct a64_gpr reg;
    enum a64_shift shift;
    int64_t amount;
};

enum a64_extension {
    A64_UXTB,
    A64_UXTH,
    A64_UXTW,
    A64_UXTX,
    A64_SXTB,
    A64_SXTH,
    A64_SXTW,
    A64_SXTX,
};

struct a64_extended {
    struct a64_gpr reg;
    enum a64_extension extension;
    int64_t amount;
};

enum a64_mode {
    A64_MODE_OFFSET = 1,
    A64_MODE_PRE,
    A64_MODE_POST,
    A64_MODE_INDEX,
    A64_MODE_POST_REGISTER,
    A64_MODE_LABEL,
};

struct a64_mem {
    uint8_t mode;
    struct a64_gpr base;
    struct a64_gpr index;
    enum a64_extension extension;
    int64_t value; /* the offset, the index's shift, or the label's id */
};

/* clang-format 14 does not know _Generic. */
// clang-format off
#define A64_IF_INTEGER(choice)                                                             \
    _Bool: (choice), char: (choice), signed char: (choice), unsigned char: (choice),       \
    short: (choice), unsigned short: (choice), int: (choice), unsigned: (choice),          \
    long: (choice), unsigned long: (choice), long long: (choice), unsigned long long: (choice)
/* C would convert a pointer or a fraction with a warning at most. */
#define A64_INTEGER(value) _Generic((value), A64_IF_INTEGER((int64_t)(value)))
// clang-format on

#define a64_shifted(reg, shift, amount) ((struct a64_shifted){reg, shift, A64_INTEGER(amount)})
#define a64_extended(reg, extension, amount) \
    ((struct a64_extended){reg, extension, A64_INTEGER(amount)})

MASM_INLINE struct a64_mem a64_based(enum a64_mode mode, struct a64_gpr base, int64_t offset) {
    return (struct a64_mem){.mode = (uint8_t)mode, .base = base, .value = offset};
}

/* [base, #offset], [base, #offset]! and [base], #offset */
#define a64_mem(base, offset) a64_based(A64_MODE_OFFSET, base, A64_INTEGER(offset))
#define a64_mem_pre(base, offset) a64_based(A64_MODE_PRE, base, A64_INTEGER(offset))
#define a64_mem_post(base, offset) a64_based(A64_MODE_POST, base, A64_INTEGER(offset))

/* The index is shifted by 0 or by the size of the access. A64_UXTX leaves it as it is. */
MASM_INLINE struct a64_mem a64_mem_index(struct a64_gpr base, struct a64_extended index) {
    return (struct a64_mem){A64_MODE_INDEX, base, index.reg, index.extension, index.amount};
}

/* [base], step: for ld1, st1 and the like. */
MASM_INLINE struct a64_mem a64_mem_post_by(struct a64_gpr base, struct a64_gpr step) {
    return (struct a64_mem){.mode = A64_MODE_POST_REGISTER, .base = base, .index = step};
}

/* For loads of 4 bytes and more, within 1 MiB. */
MASM_INLINE struct a64_mem a64_mem_label(struct masm_label label) {
    return (struct a64_mem){.mode = A64_MODE_LABEL, .value = label.id};
}

#define a64_external(pointer) ((struct a64_target){(uintptr_t)(pointer)})
