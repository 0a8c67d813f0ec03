#include "jvmti/agent/frames/return_barrier.h"

#include "jvmti/agent/frames/flow.h"

enum {
    DW_CFA_advance_loc4 = 0x04,
    DW_CFA_restore_extended = 0x06,
    DW_CFA_undefined = 0x07,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_def_cfa_expression = 0x0f,
    DW_CFA_offset = 0x80,
    DW_OP_const1s = 0x09,
    DW_OP_const8u = 0x0e,
    DW_OP_consts = 0x11,
    DW_OP_and = 0x1a,
    DW_OP_mul = 0x1e,
    DW_OP_plus = 0x22,
    DW_OP_eq = 0x29,
    DW_OP_breg0 = 0x70,
};

#define RBX 3
#define ADD_BYTES(out, ...) \
    buffer_add(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void end_entry(struct buffer *out, size_t start) {
    buffer_pad(out, start);
    buffer_patch_u32(out, start, out->size - start - sizeof(uint32_t));
}

/* Writes the CIE and the FDE's header, and returns where the FDE starts. */
static size_t begin(struct buffer *out) {
    buffer_u64(out, 0);
    ADD_BYTES(out, 1, 0, 1, -WORD_SIZE & 0x7f, PERFMAP_REG_RETURN);
    ADD_BYTES(out, DW_CFA_def_cfa, PERFMAP_REG_SP, 0);
    ADD_BYTES(out, DW_CFA_offset | PERFMAP_REG_RETURN, 1, DW_CFA_offset | PERFMAP_REG_FP, 2);
    end_entry(out, 0);
    size_t fde = out->size;
    buffer_u32(out, 0);
    buffer_u32(out, (uint32_t)out->size);
    buffer_add(out, (uint64_t[2]){0}, 2 * sizeof(uint64_t));
    return fde;
}

/* The frame address is sp + `offset`, plus what the expression in `addend` gives, if any. */
static void add_address(struct buffer *out, int32_t offset, struct buffer *addend) {
    bool is_sum = addend->size > 0;
    buffer_u8(addend, DW_OP_breg0 + PERFMAP_REG_SP);
    pm_buffer_sleb(addend, offset);
    if (is_sum)
        buffer_u8(addend, DW_OP_plus);
    ADD_BYTES(out, DW_CFA_def_cfa_expression, (uint8_t)addend->size);
    buffer_add(out, addend->bytes, addend->size);
    out->failed |= addend->failed;
}

/*
 * The thawed frames lie right on the entry's frame. One with arguments on the stack lies lower than
 * this has it. What tools then take for the return address is a field of the entry or an argument,
 * and no address of code, so they stop there.
 */
void return_barrier_describe_parked(struct span barrier, int32_t entry_size, struct buffer *out) {
    size_t fde = begin(out);
    SCOPED_BUFFER addend = {0};
    if (processor.alignment == 1) {
        /* The byte is also the ret that ends cont_thaw: add (pc == barrier) * the rest. */
        ADD_BYTES(&addend, DW_OP_breg0 + PERFMAP_REG_RETURN, 0, DW_OP_const8u);
        buffer_u64(&addend, barrier.start);
        ADD_BYTES(&addend, DW_OP_eq, DW_OP_consts);
        pm_buffer_sleb(&addend, entry_size - WORD_SIZE);
        buffer_u8(&addend, DW_OP_mul);
        entry_size = WORD_SIZE;
    }
    add_address(out, entry_size, &addend);
    end_entry(out, fde);
}

static void add_unknown(struct buffer *out) {
    ADD_BYTES(out, DW_CFA_undefined, PERFMAP_REG_RETURN, DW_CFA_undefined, PERFMAP_REG_SP);
}

static void add_known(struct buffer *out, const struct state *state, int32_t entry_size) {
    SCOPED_BUFFER addend = {0};
    bool has_room = is_floating(state->sp);
    if (has_room)
        ADD_BYTES(&addend, DW_OP_breg0 + RBX, 15, DW_OP_const1s, (uint8_t)-16, DW_OP_and);
    add_address(out, has_room ? entry_size + FLOATING - state->sp : -state->sp, &addend);
    ADD_BYTES(out, DW_CFA_offset | PERFMAP_REG_RETURN, 1, DW_CFA_restore_extended, PERFMAP_REG_SP);
}

static void advance(struct buffer *out, uint32_t distance) {
    buffer_u8(out, DW_CFA_advance_loc4);
    buffer_u32(out, distance);
}

/* Nearly all its time is in its calls, so those will do. */
static void add_calls(struct buffer *out, const struct flow *flow, uint32_t offset,
                      int32_t entry_size) {
    uint32_t described = 0, end;
    add_unknown(out);
    for (struct instruction instruction;
         offset < flow->size &&
         instruction_decode(flow->code + offset, flow->size - offset, &instruction);
         offset += instruction.length) {
        const struct state *state = flow_state_at(flow, offset, &end);
        if (instruction.control != CONTROL_CALL || !state)
            continue;
        advance(out, offset - described);
        add_known(out, state, entry_size);
        advance(out, instruction.length);
        add_unknown(out);
        described = offset + instruction.length;
    }
}

/*
 * On x86-64 the barrier goes back to the entry's frame, and makes room below it for the frames that
 * it thaws. No register points to the entry then, but rbx keeps the size of the room. AArch64 keeps
 * that in a register that calls do not preserve.
 */
bool return_barrier_describe(struct span barrier, int32_t entry_size, struct buffer *out) {
    static const uint8_t go_back[] = {0x49, 0x8b, 0xa7}; /* mov rsp, [r15 + 4 bytes] */
    static const uint8_t make_room[] = {0x48, 0x2b, 0xe3, 0x48, 0x83, 0xe4, 0xf0}; /* sub, and */
    const uint8_t *code = (const uint8_t *)barrier.start;
    size_t size = barrier.end - barrier.start;
    const uint8_t *room = memmem(code, size, make_room, sizeof make_room);
    if (!room || memcmp(code, go_back, sizeof go_back) != 0)
        return false;
    uint32_t start = sizeof go_back + sizeof(int32_t), sub = (uint32_t)(room - code), end;
    struct flow flow;
    flow_open(&flow, code, size);
    flow_enter(&flow, start, state_in_frame(entry_size, false));
    flow_complete(&flow, 0, 0, NULL);
    const struct state *state = flow_state_at(&flow, sub, &end);
    bool is_expected = state && state->sp == -entry_size;

    size_t fde = begin(out);
    if (is_expected)
        add_calls(out, &flow, start, entry_size);
    end_entry(out, fde);
    flow_close(&flow);
    return is_expected && !out->failed;
}
