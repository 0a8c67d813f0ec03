#define MASM_KEEP_CALLERS_LINE
#include <errno.h>
#include <stubscope/aarch64/shorthand.h>

#include "stubgen/batch.h"

enum {
    WORD = 8,
    PAIR = 2 * WORD,
    DWARF_V0 = 64,
    STOP_CODE = 1000, /* as __builtin_trap has it */
};

static void pair_saved(struct masm *a, int first, int second, int32_t frame_offset) {
    masm_unwind_saved(a, (uint8_t)first, frame_offset - PAIR);
    masm_unwind_saved(a, (uint8_t)second, frame_offset - PAIR + WORD);
}

static void pair_restored(struct masm *a, int first, int second) {
    masm_unwind_restored(a, (uint8_t)first);
    masm_unwind_restored(a, (uint8_t)second);
}

void a64_inside_frame(struct masm *a) {
    masm_unwind_cfa(a, fp.code, PAIR);
    pair_saved(a, fp.code, lr.code, 0);
}

void a64_macro_enter(struct masm *a) {
    ASM(stp, fp, lr, mem_pre(sp, -PAIR));
    masm_unwind_cfa(a, PERFMAP_REG_SP, PAIR);
    pair_saved(a, fp.code, lr.code, 0);
    ASM(mov, fp, sp);
    masm_unwind_cfa(a, fp.code, PAIR);
}

static void pop_frame_record(struct masm *a) {
    ASM(ldp, fp, lr, mem_post(sp, PAIR));
    masm_unwind_cfa(a, PERFMAP_REG_SP, 0);
    pair_restored(a, fp.code, lr.code);
}

void a64_macro_leave(struct masm *a) {
    ASM(mov, sp, fp);
    pop_frame_record(a);
}

void a64_macro_return(struct masm *a, bool is_leaf) {
    if (!is_leaf)
        ASM(mov, sp, fp);
    pop_frame_record(a);
    ASM(ret);
    masm_unwind_saved_again(a);
    ASM(inside_frame);
}

void a64_macro_save(struct masm *a, struct a64_gpr first, struct a64_gpr second, int32_t offset) {
    ASM(stp, first, second, mem(fp, offset));
    pair_saved(a, first.code, second.code, offset);
}

void a64_macro_restore(struct masm *a, struct a64_gpr first, struct a64_gpr second,
                       int32_t offset) {
    ASM(ldp, first, second, mem(fp, offset));
    pair_restored(a, first.code, second.code);
}

void a64_macro_save_doubles(struct masm *a, struct a64_vreg first, struct a64_vreg second,
                            int32_t offset) {
    ASM(stpd, first, second, mem(fp, offset));
    pair_saved(a, DWARF_V0 + first.code, DWARF_V0 + second.code, offset);
}

void a64_macro_restore_doubles(struct masm *a, struct a64_vreg first, struct a64_vreg second,
                               int32_t offset) {
    ASM(ldpd, first, second, mem(fp, offset));
    pair_restored(a, DWARF_V0 + first.code, DWARF_V0 + second.code);
}

/* Each of these is an offset from the CFA, or 0 for none. */
static int32_t slot_of_return_address(struct masm *a) {
    struct batch *batch = batch_of(a);
    const struct queued_stub *stub = batch_open_stub(batch);
    for (size_t i = batch->frame_steps.count; stub && i-- > stub->frame.begin;) {
        struct perfmap_frame_step step = batch->frame_steps.items[i];
        if (step.rule != PERFMAP_FRAME_ADDRESS && step.reg == lr.code)
            return step.value;
    }
    return 0;
}

static int32_t slot_of_lr_in_top_pair(struct masm *a, struct a64_gpr first, struct a64_gpr second) {
    struct perfmap_frame_step cfa = batch_of(a)->frame_address;
    if (cfa.reg != PERFMAP_REG_SP || (first.code != lr.code && second.code != lr.code))
        return 0;
    return (first.code == lr.code ? 0 : WORD) - cfa.value;
}

void a64_macro_push(struct masm *a, struct a64_gpr first, struct a64_gpr second) {
    ASM(stp, first, second, mem_pre(sp, -PAIR));
    masm_unwind_pushed(a, PAIR);
    int32_t slot = slot_of_lr_in_top_pair(a, first, second);
    if (slot && !slot_of_return_address(a))
        masm_unwind_saved(a, lr.code, slot);
}

void a64_macro_pop(struct masm *a, struct a64_gpr first, struct a64_gpr second) {
    int32_t slot = slot_of_lr_in_top_pair(a, first, second);
    ASM(ldp, first, second, mem_post(sp, PAIR));
    masm_unwind_pushed(a, -PAIR);
    if (slot && slot == slot_of_return_address(a))
        masm_unwind_restored(a, lr.code);
}

static uint16_t halfword(uint64_t value, int shift) {
    return (uint16_t)(value >> shift);
}

static int halfwords_unlike(uint64_t value, uint16_t background) {
    int count = 0;
    for (int shift = 0; shift < 64; shift += 16)
        count += halfword(value, shift) != background;
    return count;
}

static bool is_bitmask(uint64_t value) {
    return !(a64_bitmask((int64_t)value, 64) & A64_BAD_IMMEDIATE);
}

static void move_constant(struct masm *a, struct a64_gpr to, uint64_t value) {
    uint16_t background = halfwords_unlike(value, 0xffff) < halfwords_unlike(value, 0) ? 0xffff : 0;
    /* Where movz has zr, orr has sp. */
    if (halfwords_unlike(value, background) > 1 && is_bitmask(value) && to.code < A64_ZR) {
        ASM(orr, to, zr, value);
        return;
    }
    int shift = 48;
    while (shift > 0 && halfword(value, shift) == background)
        shift -= 16;
    if (background)
        ASM(movn, to, halfword(~value, shift), shift);
    else
        ASM(movz, to, halfword(value, shift), shift);
    for (shift -= 16; shift >= 0; shift -= 16)
        if (halfword(value, shift) != background)
            ASM(movk, to, halfword(value, shift), shift);
}

void a64_macro_move_value(struct masm *a, struct a64_gpr to, struct masm_value value) {
    if (!value.is_register)
        move_constant(a, to, (uint64_t)value.constant);
    else if (value.register_code != to.code)
        ASM(mov, to, gpr(value.register_code));
}

void a64_macro_add_value(struct masm *a, struct a64_gpr to, struct masm_value value) {
    if (value.is_register)
        ASM(add, to, to, gpr(value.register_code));
    else
        ASM(increment, to, value.constant);
}

void a64_macro_far(struct masm *a, bool is_call, uintptr_t target) {
    masm_mark_instruction(a);
    move_constant(a, x16, target);
    if (is_call)
        ASM(blr, x16);
    else
        ASM(br, x16);
    masm_relocate_to_address(a, A64_RELOCATE_FAR, target);
}

#define ADD_IN_WIDTH(...) (width == A64_X ? ASM(add, __VA_ARGS__) : ASM(addw, __VA_ARGS__))

void a64_macro_increment(struct masm *a, a64_bits width, struct a64_gpr to, int64_t by) {
    if (width == A64_W && (by < INT32_MIN || by > UINT32_MAX)) {
        a64_refuse(a, A64_BAD_IMMEDIATE);
    } else if (by > -(1 << 24) && by < 1 << 24) {
        int64_t low = by % 4096;
        if (by != low)
            ADD_IN_WIDTH(to, to, by - low);
        if (low != 0)
            ADD_IN_WIDTH(to, to, low);
    } else {
        struct a64_gpr scratch = to.code == x16.code ? x17 : x16;
        move_constant(a, scratch, (uint64_t)by);
        ADD_IN_WIDTH(to, to, scratch);
    }
}

static bool is_scratch(struct a64_gpr reg) {
    return reg.code == x16.code || reg.code == x17.code;
}

void a64_macro_increment_memory(struct masm *a, a64_bits width, struct a64_mem to, int64_t by) {
    if (a64_writes_back(to) || is_scratch(to.base) || is_scratch(to.index))
        masm_fail(a, -EINVAL, "the address of an increment may not write back, or use x16 or x17");
    if (width == A64_X)
        ASM(ldr, x17, to);
    else
        ASM(ldrw, x17, to);
    a64_macro_increment(a, width, x17, by);
    if (width == A64_X)
        ASM(str, x17, to);
    else
        ASM(strw, x17, to);
}

void a64_macro_count_if(struct masm *a, enum a64_condition condition, uint64_t *counter) {
    const struct a64_gpr address = x15, count = x16, failed = x17;
    LABEL(count_again);
    LABEL(not_counted);
    ASM(bcond, a64_negate(condition), not_counted);
    ASM(push, x14, address);
    ASM(push, count, failed);
    ASM(load_address, address, counter);
    ASM(bind, count_again);
    ASM(ldxr, BITS64, count, address);
    ASM(add, count, count, 1);
    ASM(stxr, BITS64, failed, count, address);
    ASM(cbnzw, failed, count_again);
    ASM(pop, count, failed);
    ASM(pop, x14, address);
    ASM(bind, not_counted);
}

static void report_stop(const char *message) {
    fprintf(stderr, "generated code stopped: %s\n", message);
}

/* lr may be the only record of the caller, so a debugger finds it restored at the trap. */
void a64_macro_stop(struct masm *a, const char *message) {
    ASM(comment, "stop: %s", message);
    ASM(push, arg0, lr);
    ASM(load_address, arg0, message);
    ASM(call_far, report_stop);
    ASM(pop, arg0, lr);
    ASM(brk, STOP_CODE);
}
