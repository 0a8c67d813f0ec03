/* The classes of floating-point and NEON instructions. */
#pragma once

#include <stubscope/aarch64/encoding.h>

/* The arrangements that an instruction has: a bit for each enum a64_lanes_code. */
enum a64_lane_set {
    A64_B = 0x03,
    A64_BHS = 0x3f,
    A64_BHSD = 0xbf,
    A64_SD = 0xb0,
    A64_ACROSS = 0x2f,
    A64_LOW_BHS = 0x15,
    A64_HIGH_BHS = 0x2a,
    A64_LOW_BD = 0x41,
    A64_HIGH_BD = 0x82,
};

/* Checks the lanes, and gives the bit that chooses all 16 bytes. */
MASM_INLINE a64_bits a64_full(enum a64_lane_set allowed, struct a64_lanes lanes) {
    return (a64_bits)(lanes.code & 1) << 30 |
           a64_unless(lanes.code <= A64_2D && allowed >> lanes.code & 1, A64_BAD_LANES);
}

/* A floating-point instruction has only the low bit of the size: the other is opcode. */
MASM_INLINE a64_bits a64_arranged(enum a64_lane_set allowed, struct a64_lanes lanes) {
    return a64_full(allowed, lanes) | (a64_bits)(lanes.code >> 1 & (allowed == A64_SD ? 1 : 3))
                                          << 22;
}

MASM_INLINE a64_bits a64_form_vv(a64_bits opcode, struct a64_vreg vd, struct a64_vreg vn) {
    return opcode | a64_vector(vd, A64_RD) | a64_vector(vn, A64_RN);
}

MASM_INLINE a64_bits a64_form_vvv(a64_bits opcode, struct a64_vreg vd, struct a64_vreg vn,
                                  struct a64_vreg vm) {
    return a64_form_vv(opcode, vd, vn) | a64_vector(vm, A64_RM);
}

MASM_INLINE a64_bits a64_form_vvvv(a64_bits opcode, struct a64_vreg vd, struct a64_vreg vn,
                                   struct a64_vreg vm, struct a64_vreg va) {
    return a64_form_vvv(opcode, vd, vn, vm) | a64_vector(va, A64_RA);
}

MASM_INLINE a64_bits a64_form_float_compare(a64_bits opcode, struct a64_vreg vn,
                                            struct a64_vreg vm) {
    return opcode | a64_vector(vn, A64_RN) | a64_vector(vm, A64_RM);
}

MASM_INLINE a64_bits a64_form_float_select(a64_bits opcode, struct a64_vreg vd, struct a64_vreg vn,
                                           struct a64_vreg vm, enum a64_condition condition) {
    return a64_form_vvv(opcode, vd, vn, vm) | a64_when(condition, 12);
}

MASM_INLINE a64_bits a64_form_from_integer(a64_bits opcode, struct a64_vreg vd, struct a64_gpr rn) {
    return opcode | a64_vector(vd, A64_RD) | a64_or_zr(rn, A64_RN);
}

MASM_INLINE a64_bits a64_form_to_integer(a64_bits opcode, struct a64_gpr rd, struct a64_vreg vn) {
    return opcode | a64_or_zr(rd, A64_RD) | a64_vector(vn, A64_RN);
}

MASM_INLINE a64_bits a64_form_lane_shift(a64_bits opcode, struct a64_lanes lanes,
                                         struct a64_vreg vd, struct a64_vreg vn, int64_t amount) {
    int64_t bits = 8 << (lanes.code >> 1 & 3);
    bool left = opcode & 1 << 14 && opcode & 1 << 12;
    int64_t field = left ? amount : (int64_t)((uint64_t)bits - (uint64_t)amount);
    return a64_form_vv(opcode, vd, vn) | a64_full(A64_BHSD, lanes) | (a64_bits)bits << 16 |
           a64_below(field, bits, 16);
}

MASM_INLINE a64_bits a64_form_byte_window(a64_bits opcode, struct a64_lanes lanes,
                                          struct a64_vreg vd, struct a64_vreg vn,
                                          struct a64_vreg vm, int64_t start) {
    return a64_form_vvv(opcode, vd, vn, vm) | a64_full(A64_B, lanes) |
           a64_below(start, lanes.code & 1 ? 16 : 8, 11);
}

MASM_INLINE a64_bits a64_form_byte_constant(a64_bits opcode, struct a64_lanes lanes,
                                            struct a64_vreg vd, int64_t byte) {
    return opcode | a64_full(A64_B, lanes) | a64_vector(vd, A64_RD) | a64_below(byte & 31, 32, 5) |
           a64_below(byte >> 5 & 7, 8, 16) |
           a64_unless(byte >= INT8_MIN && byte <= UINT8_MAX, A64_BAD_IMMEDIATE);
}

MASM_INLINE a64_bits a64_lane(struct a64_size size, int64_t index) {
    if (size.log2 > 3)
        return A64_BAD_LANES;
    return 1 << (16 + size.log2) | a64_below(index, 16 >> size.log2, 17 + size.log2);
}

MASM_INLINE a64_bits a64_form_duplicate(a64_bits opcode, struct a64_lanes lanes, struct a64_vreg vd,
                                        struct a64_gpr rn) {
    return a64_form_from_integer(opcode, vd, rn) | a64_full(A64_BHSD, lanes) |
           a64_lane((struct a64_size){lanes.code >> 1}, 0);
}

MASM_INLINE a64_bits a64_form_to_lane(a64_bits opcode, struct a64_size size, struct a64_vreg vd,
                                      int64_t index, struct a64_gpr rn) {
    return a64_form_from_integer(opcode, vd, rn) | a64_lane(size, index);
}

MASM_INLINE a64_bits a64_form_from_lane(a64_bits opcode, struct a64_size size, struct a64_gpr rd,
                                        struct a64_vreg vn, int64_t index) {
    return a64_form_to_integer(opcode, rd, vn) | a64_lane(size, index) |
           (size.log2 == 3 ? 1 << 30 : 0);
}

#define A64_FLOAT_2(...) A64_PUT(a64_form_vv, __VA_ARGS__)
#define A64_FLOAT_3(...) A64_PUT(a64_form_vvv, __VA_ARGS__)
#define A64_FLOAT_4(...) A64_PUT(a64_form_vvvv, __VA_ARGS__)
#define A64_FLOAT_COMPARE(...) A64_PUT(a64_form_float_compare, __VA_ARGS__)
#define A64_FLOAT_SELECT(...) A64_PUT(a64_form_float_select, __VA_ARGS__)
#define A64_FROM_INTEGER(...) A64_PUT(a64_form_from_integer, __VA_ARGS__)
#define A64_TO_INTEGER(...) A64_PUT(a64_form_to_integer, __VA_ARGS__)

#define A64_LANES_2(allowed, opcode, a, lanes, vd, vn) \
    A64_FLOAT_2((opcode) | a64_arranged(allowed, lanes), a, vd, vn)
#define A64_LANES_3(allowed, opcode, a, lanes, vd, vn, vm) \
    A64_FLOAT_3((opcode) | a64_arranged(allowed, lanes), a, vd, vn, vm)
#define A64_LANE_SHIFT(opcode, a, lanes, vd, vn, amount) \
    A64_PUT(a64_form_lane_shift, opcode, a, lanes, vd, vn, A64_INTEGER(amount))
#define A64_BYTE_WINDOW(opcode, a, lanes, vd, vn, vm, start) \
    A64_PUT(a64_form_byte_window, opcode, a, lanes, vd, vn, vm, A64_INTEGER(start))
#define A64_BYTE_CONSTANT(opcode, a, lanes, vd, byte) \
    A64_PUT(a64_form_byte_constant, opcode, a, lanes, vd, A64_INTEGER(byte))
#define A64_DUPLICATE(...) A64_PUT(a64_form_duplicate, __VA_ARGS__)
#define A64_TO_LANE(opcode, a, size, vd, index, rn) \
    A64_PUT(a64_form_to_lane, opcode, a, size, vd, A64_INTEGER(index), rn)
#define A64_FROM_LANE(opcode, a, size, rd, vn, index) \
    A64_PUT(a64_form_from_lane, opcode, a, size, rd, vn, A64_INTEGER(index))
