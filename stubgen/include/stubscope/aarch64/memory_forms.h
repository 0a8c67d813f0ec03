/* The classes of loads, stores and atomics. What the architecture calls unpredictable, such as a
 * load into the base that it also writes back, is refused. */
#pragma once

#include <stubscope/aarch64/encoding.h>

enum {
    A64_IS_VECTOR = 1 << 26,
    A64_LOADS = 1 << 22,
};

enum a64_prefetch {
    A64_PLDL1KEEP = 0,
    A64_PLDL1STRM = 1,
    A64_PLDL2KEEP = 2,
    A64_PLDL2STRM = 3,
    A64_PSTL1KEEP = 16,
    A64_PSTL1STRM = 17,
    A64_PSTL2KEEP = 18,
    A64_PSTL2STRM = 19,
};

STUBGEN_API void a64_put_literal_load(struct masm *a, a64_bits bits, struct masm_label label);

MASM_INLINE bool a64_writes_back(struct a64_mem mem) {
    return mem.mode == A64_MODE_PRE || mem.mode == A64_MODE_POST;
}

MASM_INLINE a64_bits a64_accessed(struct a64_gpr reg, enum a64_place place, struct a64_mem mem) {
    return a64_or_zr(reg, place) |
           a64_unless(!a64_writes_back(mem) || reg.code != mem.base.code, A64_UNPREDICTABLE);
}

/* An offset that the scaled field cannot hold takes the unscaled one, that of ldur and stur. */
MASM_INLINE a64_bits a64_address_of_one(a64_bits opcode, struct a64_mem mem) {
    int scale = opcode & A64_IS_VECTOR && opcode & 1 << 23 ? 4 : (int)(opcode >> 30 & 3);
    switch (mem.mode) {
    case A64_MODE_OFFSET:
        if (MASM_LIKELY(!((uint64_t)mem.value & ~(UINT64_C(0xfff) << scale))))
            return 1 << 24 | (a64_bits)mem.value >> scale << 10;
        return a64_signed(mem.value, 0, 9, 12);
    case A64_MODE_PRE:
        return 3 << 10 | a64_signed(mem.value, 0, 9, 12);
    case A64_MODE_POST:
        return 1 << 10 | a64_signed(mem.value, 0, 9, 12);
    case A64_MODE_INDEX:
        return 0x200800 | a64_or_zr(mem.index, A64_RM) | a64_below(mem.extension, 8, 13) |
               (mem.value ? 1 << 12 : 0) |
               a64_unless(mem.extension & A64_UXTW && (mem.value == 0 || mem.value == scale),
                          A64_BAD_ADDRESS);
    default:
        return A64_BAD_ADDRESS;
    }
}

MASM_INLINE void a64_put_access(struct masm *a, a64_bits bits, struct a64_mem mem) {
    if (mem.mode == A64_MODE_LABEL)
        a64_put_literal_load(a, bits, (struct masm_label){(uint32_t)mem.value});
    else
        a64_put(a, bits | a64_or_sp(mem.base, A64_RN) | a64_address_of_one(bits, mem));
}

MASM_INLINE void a64_put_integer_access(struct masm *a, a64_bits opcode, struct a64_gpr reg,
                                        struct a64_mem mem) {
    a64_put_access(a, opcode | a64_accessed(reg, A64_RD, mem), mem);
}

MASM_INLINE void a64_put_prefetch(struct masm *a, a64_bits opcode, enum a64_prefetch kind,
                                  struct a64_mem mem) {
    opcode |= a64_below(kind, 32, 0) | a64_unless(!a64_writes_back(mem), A64_BAD_ADDRESS);
    a64_put_access(a, opcode, mem);
}

/* The opcode is that of the form with an offset. ldnp and stnp have no other. */
MASM_INLINE a64_bits a64_address_of_pair(a64_bits opcode, bool same_registers, struct a64_mem mem) {
    int scale = 2 + (int)(opcode & A64_IS_VECTOR ? opcode >> 30 & 3 : opcode >> 31 & 1);
    a64_bits bits = opcode | a64_or_sp(mem.base, A64_RN) | a64_signed(mem.value, scale, 7, 15) |
                    a64_unless(!same_registers || !(opcode & A64_LOADS), A64_UNPREDICTABLE);
    if (a64_writes_back(mem) && opcode & 1 << 24)
        return bits ^ (mem.mode == A64_MODE_PRE ? 1 << 23 : 3 << 23);
    return bits | a64_unless(mem.mode == A64_MODE_OFFSET, A64_BAD_ADDRESS);
}

MASM_INLINE a64_bits a64_form_pair(a64_bits opcode, struct a64_gpr first, struct a64_gpr second,
                                   struct a64_mem mem) {
    return a64_address_of_pair(opcode, first.code == second.code, mem) |
           a64_accessed(first, A64_RD, mem) | a64_accessed(second, A64_RA, mem);
}

MASM_INLINE a64_bits a64_form_vector_pair(a64_bits opcode, struct a64_vreg first,
                                          struct a64_vreg second, struct a64_mem mem) {
    return a64_address_of_pair(opcode, first.code == second.code, mem) | a64_vector(first, A64_RD) |
           a64_vector(second, A64_RA);
}

MASM_INLINE a64_bits a64_form_structure(a64_bits opcode, struct a64_lanes lanes,
                                        struct a64_vreg first, int64_t bytes, struct a64_mem mem) {
    a64_bits bits = opcode | a64_vector(first, A64_RD) | a64_or_sp(mem.base, A64_RN) |
                    (a64_bits)(lanes.code & 1) << 30 | (a64_bits)(lanes.code >> 1) << 10 |
                    a64_unless(lanes.code <= A64_2D, A64_BAD_LANES);
    if (mem.mode == A64_MODE_POST_REGISTER)
        return bits | 1 << 23 | a64_or_zr(mem.index, A64_RM) |
               a64_unless(mem.index.code != A64_ZR, A64_BAD_REGISTER);
    if (mem.mode == A64_MODE_POST && mem.value == bytes)
        return bits | 1 << 23 | 31 << A64_RM;
    return bits | a64_unless(mem.mode == A64_MODE_OFFSET && mem.value == 0, A64_BAD_ADDRESS);
}

MASM_INLINE a64_bits a64_form_run(a64_bits opcode, struct a64_lanes lanes, struct a64_vreg first,
                                  int64_t count, struct a64_mem mem) {
    static const uint16_t counts[] = {0x7000, 0xa000, 0x6000, 0x2000};
    if (count < 1 || count > 4)
        return A64_BAD_IMMEDIATE;
    return a64_form_structure(opcode | counts[count - 1], lanes, first,
                              count * (lanes.code & 1 ? 16 : 8), mem);
}

MASM_INLINE a64_bits a64_form_interleaved(a64_bits opcode, struct a64_lanes lanes,
                                          struct a64_vreg first, struct a64_mem mem) {
    int64_t count = 4 - (int64_t)(opcode >> 14 & 3);
    return a64_form_structure(opcode, lanes, first, count * (lanes.code & 1 ? 16 : 8), mem) |
           a64_unless(lanes.code != A64_1D, A64_BAD_LANES);
}

MASM_INLINE a64_bits a64_form_replicate(a64_bits opcode, struct a64_lanes lanes,
                                        struct a64_vreg reg, struct a64_mem mem) {
    return a64_form_structure(opcode, lanes, reg, 1 << (lanes.code >> 1 & 3), mem);
}

MASM_INLINE a64_bits a64_form_ordered(a64_bits opcode, struct a64_size size, struct a64_gpr reg,
                                      struct a64_gpr base) {
    return opcode | a64_below(size.log2, 4, 30) | a64_or_zr(reg, A64_RD) | a64_or_sp(base, A64_RN);
}

MASM_INLINE a64_bits a64_form_atomic(a64_bits opcode, struct a64_size size, struct a64_gpr rs,
                                     struct a64_gpr reg, struct a64_gpr base) {
    return a64_form_ordered(opcode, size, reg, base) | a64_or_zr(rs, A64_RM);
}

MASM_INLINE a64_bits a64_form_store_exclusive(a64_bits opcode, struct a64_size size,
                                              struct a64_gpr status, struct a64_gpr reg,
                                              struct a64_gpr base) {
    return a64_form_atomic(opcode, size, status, reg, base) |
           a64_unless(status.code != reg.code && status.code != base.code, A64_UNPREDICTABLE);
}

MASM_INLINE a64_bits a64_form_load_exclusive_pair(a64_bits opcode, struct a64_size size,
                                                  struct a64_gpr first, struct a64_gpr second,
                                                  struct a64_gpr base) {
    return a64_form_ordered(opcode, size, first, base) | a64_or_zr(second, A64_RA) |
           a64_unless(size.log2 >= 2, A64_BAD_IMMEDIATE) |
           a64_unless(first.code != second.code, A64_UNPREDICTABLE);
}

MASM_INLINE a64_bits a64_form_store_exclusive_pair(a64_bits opcode, struct a64_size size,
                                                   struct a64_gpr status, struct a64_gpr first,
                                                   struct a64_gpr second, struct a64_gpr base) {
    return a64_form_store_exclusive(opcode, size, status, first, base) | a64_or_zr(second, A64_RA) |
           a64_unless(size.log2 >= 2, A64_BAD_IMMEDIATE) |
           a64_unless(status.code != second.code, A64_UNPREDICTABLE);
}

MASM_INLINE a64_bits a64_form_atomic_pair(a64_bits opcode, struct a64_size size, struct a64_gpr rs,
                                          struct a64_gpr reg, struct a64_gpr base) {
    return a64_form_atomic(opcode, (struct a64_size){size.log2 & 1}, rs, reg, base) |
           a64_unless(size.log2 >> 1 == 1, A64_BAD_IMMEDIATE) |
           a64_unless((rs.code | reg.code) % 2 == 0, A64_BAD_REGISTER);
}

#define A64_ACCESS(opcode, a, reg, mem) a64_put_integer_access(MASM_HERE(a), opcode, reg, mem)
#define A64_VECTOR_ACCESS(opcode, a, reg, mem) \
    a64_put_access(MASM_HERE(a), (opcode) | a64_vector(reg, A64_RD), mem)
#define A64_PREFETCH(opcode, a, kind, mem) a64_put_prefetch(MASM_HERE(a), opcode, kind, mem)
#define A64_PAIR(...) A64_PUT(a64_form_pair, __VA_ARGS__)
#define A64_VECTOR_PAIR(...) A64_PUT(a64_form_vector_pair, __VA_ARGS__)
#define A64_RUN(opcode, a, lanes, first, count, mem) \
    A64_PUT(a64_form_run, opcode, a, lanes, first, A64_INTEGER(count), mem)
#define A64_INTERLEAVED(...) A64_PUT(a64_form_interleaved, __VA_ARGS__)
#define A64_REPLICATE(...) A64_PUT(a64_form_replicate, __VA_ARGS__)
#define A64_ORDERED(...) A64_PUT(a64_form_ordered, __VA_ARGS__)
#define A64_ATOMIC(...) A64_PUT(a64_form_atomic, __VA_ARGS__)
#define A64_ATOMIC_PAIR(...) A64_PUT(a64_form_atomic_pair, __VA_ARGS__)
#define A64_STORE_EXCLUSIVE(...) A64_PUT(a64_form_store_exclusive, __VA_ARGS__)
#define A64_LOAD_EXCLUSIVE_PAIR(...) A64_PUT(a64_form_load_exclusive_pair, __VA_ARGS__)
#define A64_STORE_EXCLUSIVE_PAIR(...) A64_PUT(a64_form_store_exclusive_pair, __VA_ARGS__)
