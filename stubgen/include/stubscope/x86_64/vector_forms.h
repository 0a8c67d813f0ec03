/* The operand forms that each class of SSE and AVX instruction takes. */
#pragma once

#include <stubscope/x86_64/encoding.h>

MASM_INLINE void x64_sse_load(struct masm *a, x64_opcode op, uint8_t store, struct x64_xmm to,
                              struct x64_mem from) {
    (void)store;
    x64_encode(a, op, to.code, from, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_sse_store(struct masm *a, x64_opcode op, uint8_t store, struct x64_mem to,
                               struct x64_xmm from) {
    x64_encode(a, (op & ~0xffU) | store, from.code, to, X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_transfer(struct masm *a, x64_opcode op, uint8_t xmm, uint8_t gpr) {
    x64_require(a, gpr < 16, "no such register");
    if (op & X64_VEX)
        x64_encode_avx(a, op, xmm, 0, x64_direct(gpr), 0, X64_NO_IMMEDIATE);
    else
        x64_encode(a, op, xmm, x64_direct(gpr), X64_NO_IMMEDIATE);
}

MASM_INLINE void x64_to_xmm(struct masm *a, x64_opcode op, struct x64_xmm to, struct x64_gpr from) {
    x64_transfer(a, op | 0x6e, to.code, from.code);
}

MASM_INLINE void x64_to_gpr(struct masm *a, x64_opcode op, struct x64_gpr to, struct x64_xmm from) {
    x64_transfer(a, op | 0x7e, from.code, to.code);
}

MASM_INLINE void x64_avx_move(struct masm *a, x64_opcode op, struct x64_mem to, unsigned mask,
                              struct x64_mem from) {
    /* Between registers, the store form may allow the shorter VEX prefix. */
    bool shorter = (op & X64_VEX) && from.mode == X64_MODE_REGISTER && from.base > 7 && to.base < 8;
    if (to.mode != X64_MODE_REGISTER || shorter)
        x64_encode_avx(a, op | 0x7f, from.base, 0, to, mask, X64_NO_IMMEDIATE);
    else
        x64_encode_avx(a, op | 0x6f | (mask ? X64_ZEROING : 0), to.base, 0, from, mask,
                       X64_NO_IMMEDIATE);
}

MASM_INLINE unsigned x64_write_mask(struct masm *a, struct x64_mask mask) {
    x64_require(a, mask.code >= 1 && mask.code <= 7, "a write mask is k1 to k7");
    return mask.code;
}

MASM_INLINE void x64_mask_load(struct masm *a, x64_opcode op, struct x64_mask to,
                               struct x64_gpr from) {
    x64_require(a, to.code < 8, "no such register");
    x64_transfer(a, op | X64_VEX, to.code, from.code);
}

// clang-format off
/* A class that checks an operand among its arguments calls MASM_HERE first, so that an error names
 * the right line. */
#define X64_BYTE(a, value) x64_small_immediate(a, X64_INTEGER(value), 256)

#define X64_SSE(op, a, to, from) \
    x64_encode(MASM_HERE(a), op, X64_CODE(xmm, to), X64_RM(xmm, from), X64_NO_IMMEDIATE)
#define X64_SSE_MOVE(op, store, a, to, from)                                    \
    _Generic((to), struct x64_xmm: x64_sse_load, struct x64_mem: x64_sse_store) \
        (MASM_HERE(a), op, store, to, _Generic((to), struct x64_mem: (from), default: X64_RM(xmm, from)))
#define X64_SSE_STORE(op, a, to, from) X64_SSE(op, a, from, X64_MEM(to))
#define X64_SSE_TRANSFER(op, a, to, from) \
    _Generic((to), struct x64_xmm: x64_to_xmm, struct x64_gpr: x64_to_gpr)(MASM_HERE(a), op, to, from)
#define X64_SSE_SELECT(op, a, to, from, selector) \
    (MASM_HERE(a), x64_encode(a, op, X64_CODE(xmm, to), X64_RM(xmm, from), X64_BYTE(a, selector)))
#define X64_SSE_SHIFT(op, a, to, count) \
    (MASM_HERE(a), x64_encode_digit(a, op, x64_rm_xmm(to), X64_BYTE(a, count)))
#define X64_SSE_FROM_INTEGER(op, a, to, from) \
    x64_encode(MASM_HERE(a), op, X64_CODE(xmm, to), X64_RM(gpr, from), X64_NO_IMMEDIATE)
#define X64_SSE_TO_INTEGER(op, a, to, from) \
    x64_encode(MASM_HERE(a), op, X64_CODE(gpr, to), X64_RM(xmm, from), X64_NO_IMMEDIATE)
#define X64_SSE_SIGNS(op, a, to, from) X64_SSE_TO_INTEGER(op, a, to, x64_rm_xmm(from))

/* The flags for a vector register's length, under each first word of a row. */
#define X64_LENGTH(v) _Generic((v), struct x64_xmm: 0, struct x64_ymm: X64_256, struct x64_zmm: X64_512)
#define X64_FORMS_VEX(v) (X64_VEX | _Generic((v), struct x64_xmm: 0, struct x64_ymm: X64_256))
#define X64_FORMS_EVEX(v) (X64_EVEX | X64_LENGTH(v))
#define X64_FORMS_BOTH(v) (X64_VEX | X64_EVEX | X64_LENGTH(v))

/* Operand x, which must be of the kind of register v; or, for the second, memory. */
#define X64_CODE_LIKE(v, x) _Generic((x), __typeof__((void)0, v): (x).code)
#define X64_RM_LIKE(v, x)                                                                   \
    _Generic((x), struct x64_mem: x64_rm_mem, __typeof__((void)0, v): _Generic((v),         \
             struct x64_xmm: x64_rm_xmm, struct x64_ymm: x64_rm_ymm, struct x64_zmm: x64_rm_zmm))(x)
#define X64_REGISTER_OF(to, from) _Generic((to), struct x64_mem: (from), default: (to))

#define X64_AVX_EITHER_WAY(forms, op, a, to, mask, from)                                \
    (MASM_HERE(a), x64_avx_move(a, (op) | X64_FORMS_##forms(X64_REGISTER_OF(to, from)), \
                                X64_RM_LIKE(X64_REGISTER_OF(to, from), to), mask,       \
                                X64_RM_LIKE(X64_REGISTER_OF(to, from), from)))
#define X64_AVX_MOVE(forms, op, a, to, from) X64_AVX_EITHER_WAY(forms, op, a, to, 0, from)
#define X64_AVX_MASKED_MOVE(forms, op, a, to, mask, from) \
    X64_AVX_EITHER_WAY(forms, op, a, to, x64_write_mask(a, mask), from)
#define X64_AVX_STORE(forms, op, a, to, from) \
    x64_encode_avx(MASM_HERE(a), (op) | X64_FORMS_##forms(from), (from).code, 0, to, 0, X64_NO_IMMEDIATE)
#define X64_AVX_TRANSFER(op, ...) X64_SSE_TRANSFER((op) | X64_VEX | X64_EVEX, __VA_ARGS__)
#define X64_AVX_THREE(forms, op, a, to, left, right, immediate)               \
    (MASM_HERE(a), x64_encode_avx(a, (op) | X64_FORMS_##forms(to), (to).code, \
                                  X64_CODE_LIKE(to, left), X64_RM_LIKE(to, right), 0, immediate))
#define X64_AVX(...) X64_AVX_THREE(__VA_ARGS__, X64_NO_IMMEDIATE)
#define X64_AVX_SELECT(forms, op, a, to, left, right, selector) \
    X64_AVX_THREE(forms, op, a, to, left, right, X64_BYTE(a, selector))
#define X64_AVX_BROADCAST(forms, op, a, to, from)                                               \
    x64_encode_avx(MASM_HERE(a), (op) | X64_FORMS_##forms(to), (to).code, 0, X64_RM(xmm, from), \
                   0, X64_NO_IMMEDIATE)
#define X64_AVX_BROADCAST_LANE(kind, op, a, to, from) \
    x64_encode_avx(MASM_HERE(a), (op) | X64_LENGTH(to), X64_CODE(kind, to), 0, from, 0, X64_NO_IMMEDIATE)
#define X64_AVX_EXTRACT(part, whole, lanes, op, a, to, from, lane)                      \
    (MASM_HERE(a), x64_encode_avx(a, (op) | X64_LENGTH(from), X64_CODE(whole, from), 0, \
                                  X64_RM(part, to), 0, x64_small_immediate(a, X64_INTEGER(lane), lanes)))
#define X64_MASK_LOAD(op, a, to, from) x64_mask_load(MASM_HERE(a), op, to, from)
// clang-format on
