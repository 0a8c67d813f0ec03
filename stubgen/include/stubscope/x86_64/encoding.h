/* The encoders behind the instruction tables. Generators do not call them. Each writes one
 * instruction into the room that MASM_HERE has made. */
#pragma once

#include <errno.h>

#include <stubscope/x86_64/operands.h>

/* The opcode byte, with the flags below. */
typedef uint32_t x64_opcode;

enum {
    X64_0F = 1 << 8,
    X64_0F38 = 2 << 8,
    X64_0F3A = 3 << 8,
    X64_66 = 1 << 10,
    X64_F3 = 2 << 10,
    X64_F2 = 3 << 10,
    X64_REG8 = 1 << 12, /* ModRM.reg names a byte register */
    X64_RM8 = 1 << 13,  /* ModRM.rm does */

    X64_B = X64_REG8 | X64_RM8,
    X64_W = 1 << 14,
    X64_L = 0,
    X64_Q = 1 << 15,

    /* Bits 16 to 18 hold X64_DIGIT. */
    X64_VEX = 1 << 19,
    X64_EVEX = 1 << 20,
    X64_EVEX_Q = 1 << 21, /* the W bit is set in the EVEX form alone */
    X64_256 = 1 << 22,
    X64_512 = 2 << 22,
    X64_ZEROING = 1 << 24,
    /* Bits 25 to 27 hold X64_READS. */
};

/* The opcode extension in ModRM.reg. */
#define X64_DIGIT(digit) ((digit) << 16)
/* The memory operand has 1 << shift bytes, not a whole vector. EVEX scales displacements by it. */
#define X64_READS(shift) (((shift) + 1) << 25)

struct x64_immediate {
    int64_t value;
    size_t size;
};
#define X64_NO_IMMEDIATE ((struct x64_immediate){0, 0})

/* Finishes an instruction whose memory operand has no base register; `modrm` is its next byte. */
STUBGEN_API void x64_encode_baseless(struct masm *a, uint8_t *modrm, unsigned reg,
                                     struct x64_mem rm, size_t immediate_size, int64_t immediate);
/* VEX where the operands allow it, else EVEX. */
STUBGEN_API void x64_encode_avx(struct masm *a, x64_opcode op, unsigned reg, unsigned source,
                                struct x64_mem rm, unsigned mask, struct x64_immediate immediate);

enum x64_branch {
    X64_BRANCH_CALL,
    X64_BRANCH_JUMP,
    X64_BRANCH_SHORT_JUMP,
    X64_BRANCH_IF,
    X64_BRANCH_SHORT_IF,
};
STUBGEN_API void x64_branch_to_label(struct masm *a, enum x64_branch branch,
                                     enum x64_condition condition, struct masm_label label);
STUBGEN_API void x64_branch_to_target(struct masm *a, enum x64_branch branch,
                                      enum x64_condition condition, struct x64_target target);

MASM_INLINE void x64_require(struct masm *a, bool in_range, const char *reason) {
    if (MASM_UNLIKELY(!in_range))
        masm_fail(a, -ERANGE, reason);
}

MASM_INLINE bool x64_fits_8(int64_t value) {
    return value == (int8_t)value;
}

MASM_INLINE bool x64_fits_32(int64_t value) {
    return value == (int32_t)value;
}

MASM_INLINE size_t x64_width(x64_opcode op) {
    return op & X64_Q ? 8 : op & X64_W ? 2 : op & X64_RM8 ? 1 : 4;
}

MASM_INLINE uint8_t x64_digit(x64_opcode op) {
    return op >> 16 & 7;
}

MASM_INLINE x64_opcode x64_digit_in_opcode(x64_opcode op) {
    return (x64_opcode)x64_digit(op) << 3;
}

/* Most opcodes come in pairs: the even one works on bytes. */
MASM_INLINE x64_opcode x64_sized(x64_opcode op) {
    return op & X64_RM8 ? op : op + 1;
}

MASM_INLINE x64_opcode x64_if(struct masm *a, x64_opcode op, enum x64_condition condition) {
    x64_require(a, (unsigned)condition < 16, "no such condition");
    return op | (condition & 15);
}

/* An immediate as wide as the operation, signed or unsigned. 64-bit operations extend 32 bits. */
MASM_INLINE struct x64_immediate x64_full_immediate(struct masm *a, x64_opcode op, int64_t value) {
    size_t size = op & X64_Q ? 4 : x64_width(op);
    int64_t narrow = size == 1 ? (int8_t)value : size == 2 ? (int16_t)value : (int32_t)value;
    uint64_t half = UINT64_C(1) << (size * 8 - 1);
    x64_require(a, (uint64_t)value + half < (op & X64_Q ? 2 : 3) * half, "immediate out of range");
    return (struct x64_immediate){narrow, size};
}

MASM_INLINE struct x64_immediate x64_small_immediate(struct masm *a, int64_t value, size_t limit) {
    x64_require(a, (uint64_t)value < limit, "immediate out of range");
    return (struct x64_immediate){value, 1};
}

MASM_INLINE struct x64_mem x64_direct(unsigned code) {
    return (struct x64_mem){0, 1, (uint8_t)code, 0, X64_MODE_REGISTER};
}

MASM_INLINE bool x64_is_accumulator(struct x64_mem rm) {
    return rm.mode == X64_MODE_REGISTER && rm.base == X64_RAX;
}

/* Always stores eight bytes, and advances pc by the real size, which avoids branches. */
MASM_INLINE void x64_finish(struct masm *a, uint8_t *next, struct x64_immediate immediate) {
    if (!__builtin_constant_p(immediate.size) || immediate.size != 0)
        memcpy(next, &immediate.value, sizeof immediate.value);
    a->pc = next + immediate.size;
}

/* Up to eight bytes of an instruction, gathered so that one store writes them. Most instructions
 * use this order: REX, a byte left for the opcode, ModRM, SIB if there is one, displacement. */
struct x64_bytes {
    uint64_t bits;
    size_t length;
};

MASM_INLINE uint8_t *x64_put(uint8_t *next, struct x64_bytes bytes) {
    memcpy(next, &bytes.bits, sizeof bytes.bits);
    return next + bytes.length;
}

enum {
    X64_NEEDS_REX = 0x40,
    X64_NO_SUCH_REGISTER = 0x80,
};

/* The bits of REX and of a later byte that a register sets in each of its roles. */
enum x64_role {
    X64_AS_OPCODE = 0x000007c1,
    X64_AS_RM = 0x000700c1,
    X64_AS_REG = 0x003800c4,
    X64_AS_BASE = 0x070000c1,
    X64_AS_INDEX = 0x380000c2,
};

MASM_INLINE uint64_t x64_register_bits(enum x64_role role, uint8_t code) {
#define X64_PAIR_(low) [low] = (low)*0x09090100, [(low) + 8] = (low)*0x09090100 | 0x47
    static const uint32_t in_every_role[256] = {
        X64_PAIR_(0), X64_PAIR_(1), X64_PAIR_(2),
        X64_PAIR_(3), X64_PAIR_(4), X64_PAIR_(5),
        X64_PAIR_(6), X64_PAIR_(7), [16 ... 255] = X64_NO_SUCH_REGISTER,
    };
    return in_every_role[code] & role;
}

/* Without a REX prefix, the codes of spl, bpl, sil and dil mean ah, ch, dh and bh. */
MASM_INLINE uint64_t x64_byte_rex(bool is_byte, uint8_t code) {
    return is_byte && code >= 4 ? X64_NEEDS_REX : 0;
}

/* Writes the prefixes, and then the operands with the opcode in its place among them. */
MASM_INLINE uint8_t *x64_put_opcode(struct masm *a, x64_opcode op, struct x64_bytes operands) {
    unsigned prefix = op >> 10 & 3, map = op >> 8 & 3;
    uint64_t bits = operands.bits | (op & 0xff) << 8 | (op & X64_Q ? X64_NEEDS_REX | 8 : 0);
    x64_require(a, (uint8_t)bits < X64_NO_SUCH_REGISTER, "no such register");
    uint8_t *next = a->pc;
    if (op & X64_W)
        *next++ = 0x66;
    if (prefix)
        *next++ = prefix == 1 ? 0x66 : prefix == 2 ? 0xf3 : 0xf2;
    if ((op & X64_Q) && !map)
        return x64_put(next, (struct x64_bytes){bits, operands.length});
    *next = (uint8_t)bits;
    next += op & X64_Q ? 1 : bits / X64_NEEDS_REX & 1;
    if (map)
        *next++ = 0x0f;
    if (map > 1)
        *next++ = map == 2 ? 0x38 : 0x3a;
    return x64_put(next, (struct x64_bytes){bits >> 8, operands.length - 1});
}

MASM_INLINE uint64_t x64_index_bits(struct masm *a, struct x64_mem rm) {
    x64_require(a, rm.index != X64_RSP, "rsp cannot be an index");
    x64_require(a, rm.scale <= 8 && (0x116 >> rm.scale & 1), "a scale is 1, 2, 4 or 8");
    return (uint64_t)__builtin_ctz(rm.scale | 8) << 30 | x64_register_bits(X64_AS_INDEX, rm.index);
}

/* For a register, or memory with a base. An 8-bit displacement counts in units of 1 << `shift`. */
MASM_INLINE struct x64_bytes x64_rm_bytes(struct masm *a, struct x64_mem rm, unsigned shift) {
    const uint64_t direct = 0xc0 << 16, sib_follows = 4 << 16, no_index = X64_RSP << 27;
    if (rm.mode == X64_MODE_REGISTER)
        return (struct x64_bytes){direct | x64_register_bits(X64_AS_RM, rm.base), 3};
    x64_require(a, x64_fits_32(rm.displacement), "displacement out of range");
    int64_t units = rm.displacement >> shift;
    size_t wide = rm.displacement != (int8_t)units * (INT64_C(1) << shift);
    size_t displaced = (rm.displacement != 0) | ((rm.base & 7) == X64_RBP);
    uint64_t field = (uint32_t)(wide ? rm.displacement : units);
    struct x64_bytes bytes = {(displaced + wide) << 22, 3 + displaced + 3 * wide};
    if (rm.mode == X64_MODE_BASE && (rm.base & 7) != X64_RSP) {
        bytes.bits |= field << 24 | x64_register_bits(X64_AS_RM, rm.base);
        return bytes;
    }
    bytes.bits |= field << 32 | sib_follows | x64_register_bits(X64_AS_BASE, rm.base) |
                  (rm.mode == X64_MODE_BASE ? no_index : x64_index_bits(a, rm));
    bytes.length++;
    return bytes;
}

MASM_INLINE bool x64_is_baseless(struct x64_mem rm) {
    return rm.mode > X64_MODE_BASE_INDEX;
}

MASM_INLINE void x64_encode(struct masm *a, x64_opcode op, uint8_t reg, struct x64_mem rm,
                            struct x64_immediate immediate) {
    uint64_t reg_bits = x64_register_bits(X64_AS_REG, reg) | x64_byte_rex(op & X64_REG8, reg);
    if (x64_is_baseless(rm)) {
        struct x64_bytes rex = {reg_bits | x64_register_bits(X64_AS_INDEX, rm.index), 2};
        x64_encode_baseless(a, x64_put_opcode(a, op, rex), reg, rm, immediate.size,
                            immediate.value);
        return;
    }
    struct x64_bytes operands = x64_rm_bytes(a, rm, 0);
    operands.bits |=
        reg_bits | x64_byte_rex((op & X64_RM8) && rm.mode == X64_MODE_REGISTER, rm.base);
    x64_finish(a, x64_put_opcode(a, op, operands), immediate);
}

MASM_INLINE void x64_encode_digit(struct masm *a, x64_opcode op, struct x64_mem rm,
                                  struct x64_immediate immediate) {
    x64_encode(a, op & ~(x64_opcode)X64_REG8, x64_digit(op), rm, immediate);
}

/* The register, if any, is in the opcode's low bits. */
MASM_INLINE void x64_encode_short(struct masm *a, x64_opcode op, uint8_t code,
                                  struct x64_immediate immediate) {
    uint64_t bits = x64_register_bits(X64_AS_OPCODE, code) | x64_byte_rex(op & X64_RM8, code);
    x64_finish(a, x64_put_opcode(a, op, (struct x64_bytes){bits, 2}), immediate);
}

MASM_INLINE void x64_encode_fixed(struct masm *a, const char *bytes, size_t size) {
    uint8_t *next = a->pc;
    memcpy(next, bytes, size);
    a->pc = next + size;
}

/* The macros below admit some kinds of operand, and give what the encoders take. */

MASM_INLINE struct x64_mem x64_rm_mem(struct x64_mem mem) {
    return mem;
}

#define X64_DEFINE_RM_(kind)                                              \
    MASM_INLINE struct x64_mem x64_rm_##kind(struct x64_##kind operand) { \
        return x64_direct(operand.code);                                  \
    }
X64_DEFINE_RM_(gpr)
X64_DEFINE_RM_(xmm)
X64_DEFINE_RM_(ymm)
X64_DEFINE_RM_(zmm)

// clang-format off
#define X64_CODE(kind, x) _Generic((x), struct x64_##kind: (x).code)
#define X64_RM(kind, x) _Generic((x), struct x64_##kind: x64_rm_##kind, struct x64_mem: x64_rm_mem)(x)
#define X64_MEM(x) x64_rm_mem(x)
/* Pointers and floating-point numbers would otherwise convert. */
#define X64_INTEGER(x) ((int64_t)((x) | 0))
#define X64_FIXED(bytes, a) x64_encode_fixed(MASM_HERE(a), bytes, sizeof(bytes) - 1)
// clang-format on
