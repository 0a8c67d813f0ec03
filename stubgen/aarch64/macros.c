#define MASM_KEEP_CALLERS_LINE
#include <errno.h>
#include <stdio.h>
#include <stubscope/aarch64/shorthand.h>
#include <stubscope/perfmap.h>

#include "stubgen/unwind.h"

enum {
    WORD = 8,
    PAIR = 2 * WORD,
    DWARF_V0 = 64,
    STOP_CODE = 1000, /* as __builtin_trap has it */
};

static void pair_saved(struct masm *a, int first, int second, int64_t frame_offset) {
    masm_unwind_saved(a, (uint8_t)first, (int32_t)(frame_offset - PAIR));
    masm_unwind_saved(a, (uint8_t)second, (int32_t)(frame_offset - PAIR + WORD));
}

static void pair_restored(struct masm *a, int first, int second) {
    masm_unwind_restored(a, (uint8_t)first);
    masm_unwind_restored(a, (uint8_t)second);
}

void a64_inside_frame(struct masm *a) {
    masm_unwind_saved_again(a);
    masm_unwind_cfa(a, fp.code, PAIR);
    pair_saved(a, fp.code, lr.code, 0);
}

void a64_macro_enter(struct masm *a) {
    stubgen_unwind_frame_entered(a);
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
    ASM(inside_frame);
}

void a64_macro_save(struct masm *a, struct a64_gpr first, struct a64_gpr second, int64_t offset) {
    ASM(stp, first, second, mem(fp, offset));
    pair_saved(a, first.code, second.code, offset);
}

void a64_macro_restore(struct masm *a, struct a64_gpr first, struct a64_gpr second,
                       int64_t offset) {
    ASM(ldp, first, second, mem(fp, offset));
    pair_restored(a, first.code, second.code);
}

void a64_macro_save_doubles(struct masm *a, struct a64_vreg first, struct a64_vreg second,
                            int64_t offset) {
    ASM(stpd, first, second, mem(fp, offset));
    pair_saved(a, DWARF_V0 + first.code, DWARF_V0 + second.code, offset);
}

void a64_macro_restore_doubles(struct masm *a, struct a64_vreg first, struct a64_vreg second,
                               int64_t offset) {
    ASM(ldpd, first, second, mem(fp, offset));
    pair_restored(a, DWARF_V0 + first.code, DWARF_V0 + second.code);
}

static bool is_callee_saved(struct a64_gpr reg) {
    return reg.code >= x19.code && reg.code <= lr.code;
}

void a64_macro_push(struct masm *a, struct a64_gpr first, struct a64_gpr second) {
    ASM(stp, first, second, mem_pre(sp, -PAIR));
    masm_unwind_pushed(a, PAIR);
    if (is_callee_saved(first))
        stubgen_unwind_register_pushed(a, first.code, 0);
    if (is_callee_saved(second))
        stubgen_unwind_register_pushed(a, second.code, WORD);
}

void a64_macro_pop(struct masm *a, struct a64_gpr first, struct a64_gpr second) {
    ASM(ldp, first, second, mem_post(sp, PAIR));
    stubgen_unwind_register_popped(a, first.code, 0);
    stubgen_unwind_register_popped(a, second.code, WORD);
    masm_unwind_pushed(a, -PAIR);
}

static uint16_t halfword(uint64_t value, int shift) {
    return (uint16_t)(value >> shift);
}

static int count_halfwords_other_than(uint64_t value, uint16_t background) {
    int count = 0;
    for (int shift = 0; shift < 64; shift += 16)
        count += halfword(value, shift) != background;
    return count;
}

static bool is_bitmask(uint64_t value) {
    return !a64_is_faulty(a64_bitmask((int64_t)value, 64));
}

static void move_constant(struct masm *a, struct a64_gpr to, uint64_t value) {
    uint16_t background =
        count_halfwords_other_than(value, 0xffff) < count_halfwords_other_than(value, 0) ? 0xffff
                                                                                         : 0;
    /* Where movz has zr, orr has sp. */
    if (count_halfwords_other_than(value, background) > 1 && is_bitmask(value) &&
        to.code < A64_ZR) {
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
        a64_refuse(a, a->pc, a->limit, A64_BAD_IMMEDIATE);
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
