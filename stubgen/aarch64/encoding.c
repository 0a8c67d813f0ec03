/* What the inline encoders leave to the library: errors, bit masks and relocation. */
#include <errno.h>
#include <stubscope/aarch64.h>

#include "stubgen/backend.h"
#include "stubgen/labels.h"

enum {
    INSTRUCTION = 4,
    PAGE_BITS = 12, /* for adrp, whatever the kernel's pages are */
};

static const uint32_t nop = 0xd503201f, branch = 0x14000000, branch_and_link = 0x94000000,
                      call_x16 = 0xd63f0200;

const int32_t stubgen_backend_entry_cfa = 0;
const uint32_t stubgen_backend_instruction_alignment = INSTRUCTION;

static bool has_fault(a64_bits bits, a64_bits fault) {
    return (bits & fault) == fault;
}

void a64_refuse(struct masm *a, uint8_t *pc, uint8_t *limit, a64_bits bits) {
    a->pc = pc;
    a->limit = limit;
    if (has_fault(bits, A64_BAD_REGISTER))
        masm_fail(a, -EINVAL, "the instruction cannot take this register");
    else if (has_fault(bits, A64_BAD_LANES))
        masm_fail(a, -EINVAL, "the instruction cannot take this lane arrangement");
    else if (has_fault(bits, A64_BAD_IMMEDIATE))
        masm_fail(a, -ERANGE, "the instruction cannot hold this immediate");
    else if (has_fault(bits, A64_BAD_ADDRESS))
        masm_fail(a, -ERANGE, "the instruction cannot hold this address");
    else
        masm_fail(a, -EINVAL, "using one register for two of these operands is unpredictable");
}

static uint64_t rotate_right(uint64_t value, int count) {
    return value >> (count & 63) | value << (-count & 63);
}

a64_bits a64_bitmask(int64_t value, int64_t width) {
    uint64_t mask = (uint64_t)value;
    if (width == 32) {
        if (value < INT32_MIN || value > UINT32_MAX)
            return A64_BAD_IMMEDIATE;
        mask = (uint32_t)mask * UINT64_C(0x100000001);
    }
    if (mask == 0 || mask == UINT64_MAX)
        return A64_BAD_IMMEDIATE;

    /* Rotate a run of ones to the bottom. The zeros before it are then at the top. */
    int rotation = __builtin_ctzll(mask & ~rotate_right(mask, 63));
    uint64_t rotated = rotate_right(mask, rotation);
    int ones = __builtin_ctzll(~rotated), period = ones + __builtin_clzll(rotated);
    if (rotate_right(mask, period) != mask)
        return A64_BAD_IMMEDIATE;
    return (a64_bits)(period == 64) << 22 | (a64_bits)(-rotation & (period - 1)) << 16 |
           (a64_bits)((-2 * period | (ones - 1)) & 63) << 10;
}

static a64_bits split_field(int64_t distance) {
    return a64_signed(distance >> 2, 0, 19, 5) | (a64_bits)(distance & 3) << 29;
}

__attribute__((always_inline)) static inline a64_bits
distance_field(enum a64_relocation kind, uintptr_t address, uintptr_t target) {
    int64_t distance = (int64_t)(target - address);
    /* Conditional branches are the most common, and need not wait for a jump table. */
    if (MASM_LIKELY(kind == A64_RELOCATE_19))
        return a64_signed(distance, 2, 19, 5);
    switch (kind) {
    case A64_RELOCATE_26:
        return a64_signed(distance, 2, 26, 0);
    case A64_RELOCATE_14:
        return a64_signed(distance, 2, 14, 5);
    case A64_RELOCATE_ADR:
        return split_field(distance);
    case A64_RELOCATE_ADRP:
        return split_field(((int64_t)target >> PAGE_BITS) - ((int64_t)address >> PAGE_BITS));
    default:
        return A64_BAD_ADDRESS;
    }
}

__attribute__((noinline)) static void
put_marked(struct masm *a, a64_bits bits, enum a64_relocation field, struct masm_label label) {
    masm_mark_instruction(a);
    a64_put(a, bits);
    masm_relocate_to_label(a, (uint8_t)field, label);
}

void a64_put_to_label(struct masm *a, a64_bits bits, enum a64_relocation field,
                      struct masm_label handle) {
    struct batch *batch = batch_of(a);
    struct label *label = usable_label(batch, handle);
    if (label && !a64_is_faulty(bits) && batch->marked_instruction == NO_OFFSET) {
        uint32_t begin = (uint32_t)masm_offset(a);
        if (add_label_use(batch, label, (struct patch_site){begin, INSTRUCTION, (uint8_t)field})) {
            a64_put(a, bits);
            return;
        }
        a64_bits whole = bits | distance_field(field, begin, (uintptr_t)label->offset);
        if (label->offset != NO_OFFSET && !a64_is_faulty(whole)) {
            a64_put(a, whole);
            return;
        }
    }
    put_marked(a, bits, field, handle);
}

void a64_put_to_target(struct masm *a, a64_bits bits, enum a64_relocation field,
                       struct a64_target target) {
    masm_mark_instruction(a);
    a64_put(a, bits);
    masm_relocate_to_address(a, (uint8_t)field, target.address);
}

void a64_put_literal_load(struct masm *a, a64_bits bits, struct masm_label label) {
    static const struct {
        uint32_t based, literal;
    } loads[] = {
        {0xb8400000, 0x18000000} /* ldrw */,  {0xf8400000, 0x58000000} /* ldr */,
        {0xb8800000, 0x98000000} /* ldrsw */, {0xf8800000, 0xd8000000} /* prfm */,
        {0xbc400000, 0x1c000000} /* ldrs */,  {0xfc400000, 0x5c000000} /* ldrd */,
        {0x3cc00000, 0x9c000000} /* ldrq */,
    };
    uint32_t based = (uint32_t)bits & ~UINT32_C(31);
    a64_bits literal = A64_BAD_ADDRESS;
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++)
        if (loads[i].based == based)
            literal = loads[i].literal;
    a64_put_to_label(a, (bits ^ based) | literal, A64_RELOCATE_19, label);
}

bool stubgen_backend_patch(uint8_t *instruction, size_t length, uint8_t kind, uintptr_t address,
                           uintptr_t target) {
    bool is_far = kind == A64_RELOCATE_FAR;
    if (length % INSTRUCTION != 0 || (length != INSTRUCTION && !is_far))
        return false;
    size_t last = length - INSTRUCTION;
    a64_bits field = distance_field(is_far ? A64_RELOCATE_26 : kind, address + last, target);
    if (a64_is_faulty(field))
        return is_far;
    uint32_t word;
    memcpy(&word, instruction + last, sizeof word);
    if (is_far) {
        stubgen_backend_nops(instruction, last);
        word = word == call_x16 ? branch_and_link : branch;
    }
    word |= (uint32_t)field;
    memcpy(instruction + last, &word, sizeof word);
    return true;
}

/* After data, the padding begins with the bytes up to the next instruction. */
void stubgen_backend_nops(uint8_t *bytes, size_t size) {
    memset(bytes, 0, size % INSTRUCTION);
    for (size_t offset = size % INSTRUCTION; offset < size; offset += INSTRUCTION)
        memcpy(bytes + offset, &nop, sizeof nop);
}

/* udf #0 */
void stubgen_backend_traps(uint8_t *bytes, size_t size) {
    memset(bytes, 0, size);
}
