/* The encoders that are not inline: branches, operands without a base, and AVX prefixes. */
#include <stubscope/x86_64/encoding.h>

#include "stubgen/backend.h"
#include "stubgen/labels.h"
#include "stubgen/x86_64/relocation.h"

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    NEAR_JUMP_LENGTH = 5,
    SHORT_JUMP_LENGTH = 2,
};

const int32_t stubgen_backend_entry_cfa = 8;
const uint32_t stubgen_backend_instruction_alignment = 1;

void stubgen_backend_traps(uint8_t *bytes, size_t size) {
    memset(bytes, 0xcc, size);
}

void stubgen_backend_nops(uint8_t *bytes, size_t size) {
    static const uint8_t nops[][8] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40},
        {0x0f, 0x1f, 0x44},
        {0x66, 0x0f, 0x1f, 0x44},
        {0x0f, 0x1f, 0x80},
        {0x0f, 0x1f, 0x84},
    };
    while (size > 0) {
        size_t length = size < sizeof *nops ? size : sizeof *nops;
        bytes = mempcpy(bytes, nops[length - 1], length);
        size -= length;
    }
}

static void make_direct(uint8_t *instruction, size_t length, uint8_t opcode, int32_t distance) {
    stubgen_backend_nops(instruction, length - NEAR_JUMP_LENGTH);
    instruction[length - NEAR_JUMP_LENGTH] = opcode;
    memcpy(instruction + length - sizeof distance, &distance, sizeof distance);
}

bool stubgen_backend_patch(uint8_t *instruction, size_t length, uint8_t kind, uintptr_t address,
                           uintptr_t target) {
    int64_t distance = (int64_t)(target - (address + length));
    int32_t field = (int32_t)distance;
    if (kind == RELOCATE_8) {
        instruction[length - 1] = (uint8_t)distance;
        return x64_fits_8(distance);
    }
    if (kind + sizeof field <= length && kind < RELOCATE_8) {
        memcpy(instruction + length - kind - sizeof field, &field, sizeof field);
        return x64_fits_32(distance);
    }
    if ((kind != RELOCATE_FAR_CALL && kind != RELOCATE_FAR_JUMP) || length < NEAR_JUMP_LENGTH)
        return false;
    if (x64_fits_32(distance))
        make_direct(instruction, length, kind == RELOCATE_FAR_CALL ? OPCODE_CALL : OPCODE_JUMP,
                    field);
    return true;
}

/* A branch's bytes, with a distance of zero. */
struct branch_form {
    uint16_t opcode;
    uint8_t length;
    uint8_t relocation;
    uint16_t condition_unit; /* 0 if it takes none */
    uint8_t shortest;        /* the enum x64_branch for a target close by */
};

static const struct branch_form branch_forms[] = {
    [X64_BRANCH_CALL] = {OPCODE_CALL, 5, RELOCATE_32, 0, X64_BRANCH_CALL},
    [X64_BRANCH_JUMP] = {OPCODE_JUMP, 5, RELOCATE_32, 0, X64_BRANCH_SHORT_JUMP},
    [X64_BRANCH_SHORT_JUMP] = {0xeb, 2, RELOCATE_8, 0, X64_BRANCH_SHORT_JUMP},
    [X64_BRANCH_IF] = {0x800f, 6, RELOCATE_32, 1 << 8, X64_BRANCH_SHORT_IF},
    [X64_BRANCH_SHORT_IF] = {0x70, 2, RELOCATE_8, 1, X64_BRANCH_SHORT_IF},
};

static struct x64_bytes branch_bytes(const struct branch_form *form, enum x64_condition condition) {
    return (struct x64_bytes){form->opcode + condition * form->condition_unit, form->length};
}

static void put_marked_branch(struct masm *a, const struct branch_form *form,
                              enum x64_condition condition) {
    masm_mark_instruction(a);
    a->pc = x64_put(a->pc, branch_bytes(form, x64_if(a, 0, condition)));
}

__attribute__((noinline)) static void relocate_branch(struct masm *a,
                                                      const struct branch_form *form,
                                                      enum x64_condition condition,
                                                      struct masm_label label) {
    put_marked_branch(a, form, condition);
    masm_relocate_to_label(a, form->relocation, label);
}

void x64_branch_to_label(struct masm *a, enum x64_branch branch, enum x64_condition condition,
                         struct masm_label handle) {
    struct batch *batch = batch_of(a);
    const struct branch_form *form = &branch_forms[branch];
    struct label *label = usable_label(batch, handle);
    if (label && condition < 16 && batch->marked_instruction == NO_OFFSET) {
        uint32_t begin = (uint32_t)masm_offset(a);
        if (add_label_use(batch, label,
                          (struct patch_site){begin, form->length, form->relocation})) {
            a->pc = x64_put(a->pc, branch_bytes(form, condition));
            return;
        }
        int64_t distance = (int64_t)label->offset - begin - SHORT_JUMP_LENGTH;
        if (label->offset != NO_OFFSET && branch != X64_BRANCH_CALL && distance >= INT8_MIN) {
            struct x64_bytes bytes = branch_bytes(&branch_forms[form->shortest], condition);
            bytes.bits |= (uint64_t)distance << 8;
            a->pc = x64_put(a->pc, bytes);
            return;
        }
    }
    relocate_branch(a, form, condition, handle);
}

void x64_branch_to_target(struct masm *a, enum x64_branch branch, enum x64_condition condition,
                          struct x64_target target) {
    put_marked_branch(a, &branch_forms[branch], condition);
    masm_relocate_to_address(a, RELOCATE_32, target.address);
}

void x64_encode_baseless(struct masm *a, uint8_t *modrm, unsigned reg, struct x64_mem rm,
                         size_t immediate_size, int64_t immediate) {
    bool is_relative = rm.mode == X64_MODE_LABEL || rm.mode == X64_MODE_EXTERNAL;
    int32_t field = is_relative ? 0 : (int32_t)rm.displacement;
    uint8_t *next = modrm;
    *next++ = (uint8_t)((reg & 7) << 3 | (is_relative ? 5 : 4));
    if (is_relative) {
        masm_mark_instruction(a);
    } else {
        x64_require(a, x64_fits_32(rm.displacement), "displacement out of range");
        *next++ =
            (uint8_t)((rm.mode == X64_MODE_INDEX ? x64_index_bits(a, rm) >> 24 : X64_RSP << 3) |
                      X64_RBP);
    }
    x64_finish(a, mempcpy(next, &field, sizeof field),
               (struct x64_immediate){immediate, immediate_size});

    uint8_t kind = (uint8_t)(RELOCATE_32 + immediate_size);
    if (rm.mode == X64_MODE_LABEL)
        masm_relocate_to_label(a, kind, (struct masm_label){(uint32_t)rm.displacement});
    else if (rm.mode == X64_MODE_EXTERNAL)
        masm_relocate_to_address(a, kind, (uintptr_t)rm.displacement);
}

/* The fields that both prefixes have. Register bits are not yet inverted. */
struct avx_fields {
    unsigned map, prefix, length, w, r, x, b, source;
};

static uint8_t *put_vex(uint8_t *next, struct avx_fields f) {
    unsigned last = (~f.source & 15) << 3 | f.length << 2 | f.prefix;
    if (f.map == 1 && !f.w && !f.x && !f.b) {
        *next++ = 0xc5;
        *next++ = (uint8_t)(!f.r << 7 | last);
    } else {
        *next++ = 0xc4;
        *next++ = (uint8_t)(!f.r << 7 | !f.x << 6 | !f.b << 5 | f.map);
        *next++ = (uint8_t)(f.w << 7 | last);
    }
    return next;
}

static uint8_t *put_evex(uint8_t *next, struct avx_fields f, unsigned reg, unsigned mask,
                         bool zeroing) {
    *next++ = 0x62;
    *next++ = (uint8_t)(!f.r << 7 | !f.x << 6 | !f.b << 5 | (reg < 16) << 4 | f.map);
    *next++ = (uint8_t)(f.w << 7 | (~f.source & 15) << 3 | 4 | f.prefix);
    *next++ = (uint8_t)(zeroing << 7 | f.length << 5 | (f.source < 16) << 3 | (mask & 7));
    return next;
}

void x64_encode_avx(struct masm *a, x64_opcode op, unsigned reg, unsigned source, struct x64_mem rm,
                    unsigned mask, struct x64_immediate immediate) {
    bool is_direct = rm.mode == X64_MODE_REGISTER;
    unsigned vectors = reg | source | (is_direct ? rm.base : 0);
    x64_require(a,
                vectors < (op & X64_EVEX ? 32U : 16U) && (is_direct || (rm.base | rm.index) < 16),
                "no such register in this instruction");
    bool is_evex = !(op & X64_VEX) || (op & X64_512) || vectors >= 16 || mask;
    struct avx_fields fields = {
        .map = op >> 8 & 3,
        .prefix = op >> 10 & 3,
        .length = op >> 22 & 3,
        .w = (op & X64_Q) || (is_evex && (op & X64_EVEX_Q)),
        .r = reg & 8,
        .x = is_direct ? rm.base & 16 : rm.index & 8,
        .b = rm.base & 8,
        .source = source,
    };
    uint8_t *next =
        is_evex ? put_evex(a->pc, fields, reg, mask, op & X64_ZEROING) : put_vex(a->pc, fields);
    *next++ = (uint8_t)op;
    unsigned reads = op >> 25 & 7;
    unsigned shift = !is_evex ? 0 : reads ? reads - 1 : 4 + fields.length;
    if (x64_is_baseless(rm)) {
        x64_encode_baseless(a, next, reg, rm, immediate.size, immediate.value);
        return;
    }
    rm.base &= 7; /* the prefix has the rest */
    struct x64_bytes operand = x64_rm_bytes(a, rm, shift);
    struct x64_bytes from_modrm = {operand.bits >> 16 | (reg & 7) << 3, operand.length - 2};
    x64_finish(a, x64_put(next, from_modrm), immediate);
}
