/* The unwind rules of the open stub. */
#include "stubgen/unwind.h"

#include <errno.h>

#include "stubgen/backend.h"
#include "stubgen/batch.h"

static void add_frame_step(struct masm *a, enum perfmap_frame_rule rule, uint32_t reg,
                           int32_t value) {
    struct batch *batch = batch_of(a);
    const struct queued_stub *stub = batch_open_stub(batch);
    if (!stub)
        return;
    struct perfmap_frame_step step = {(uint32_t)(masm_offset(a) - stub->code.begin), rule, reg,
                                      value};
    list_append(batch, batch->frame_steps, step);
    if (rule == PERFMAP_FRAME_ADDRESS)
        batch->frame_address = step;
}

void masm_unwind_cfa(struct masm *a, uint8_t dwarf_register, int32_t offset) {
    add_frame_step(a, PERFMAP_FRAME_ADDRESS, dwarf_register, offset);
}

void masm_unwind_saved(struct masm *a, uint8_t dwarf_register, int32_t cfa_offset) {
    if (cfa_offset % 8 != 0)
        masm_fail(a, -EINVAL, "a saved register must be at a multiple of 8 from the CFA");
    add_frame_step(a, PERFMAP_FRAME_SAVED, dwarf_register, cfa_offset);
}

void masm_unwind_restored(struct masm *a, uint8_t dwarf_register) {
    add_frame_step(a, PERFMAP_FRAME_RESTORED, dwarf_register, 0);
}

/* The CFA offset at which `reg` was saved before step `end`, or 0 if it was not saved. */
static int32_t slot_before(struct batch *batch, size_t end, uint32_t reg) {
    const struct queued_stub *stub = batch_open_stub(batch);
    while (stub && end-- > stub->frame.begin) {
        struct perfmap_frame_step step = batch->frame_steps.items[end];
        if (step.rule != PERFMAP_FRAME_ADDRESS && step.reg == reg)
            return step.value;
    }
    return 0;
}

static int32_t slot_of(struct batch *batch, uint32_t reg) {
    return slot_before(batch, batch->frame_steps.count, reg);
}

void masm_unwind_saved_again(struct masm *a) {
    struct batch *batch = batch_of(a);
    const struct queued_stub *stub = batch_open_stub(batch);
    for (size_t i = batch->frame_steps.count; stub && i-- > stub->frame.begin;) {
        struct perfmap_frame_step step = batch->frame_steps.items[i];
        if (step.rule == PERFMAP_FRAME_SAVED)
            return;
        int32_t slot = step.rule == PERFMAP_FRAME_RESTORED ? slot_before(batch, i, step.reg) : 0;
        if (slot)
            masm_unwind_saved(a, (uint8_t)step.reg, slot);
    }
}

void masm_unwind_pushed(struct masm *a, int32_t bytes) {
    struct perfmap_frame_step now = batch_of(a)->frame_address;
    if (!batch_of(a)->stub_is_open || now.reg != PERFMAP_REG_SP)
        return;
    if (now.value + bytes < stubgen_backend_entry_cfa)
        masm_fail(a, -EINVAL, "this pops more than the code above it has pushed");
    masm_unwind_cfa(a, PERFMAP_REG_SP, now.value + bytes);
}

void stubgen_unwind_register_pushed(struct masm *a, uint8_t dwarf_register, int32_t sp_offset) {
    struct batch *batch = batch_of(a);
    if (batch->frame_address.reg == PERFMAP_REG_SP && !slot_of(batch, dwarf_register))
        masm_unwind_saved(a, dwarf_register, sp_offset - batch->frame_address.value);
}

void stubgen_unwind_register_popped(struct masm *a, uint8_t dwarf_register, int32_t sp_offset) {
    struct batch *batch = batch_of(a);
    int32_t slot = sp_offset - batch->frame_address.value;
    if (batch->frame_address.reg == PERFMAP_REG_SP && slot_of(batch, dwarf_register) == slot)
        masm_unwind_restored(a, dwarf_register);
}

void stubgen_unwind_frame_entered(struct masm *a) {
    struct batch *batch = batch_of(a);
    const struct queued_stub *stub = batch_open_stub(batch);
    if (!stub)
        return;
    if (batch->frame_address.reg == PERFMAP_REG_SP) {
        if (batch->frame_address.value != stubgen_backend_entry_cfa)
            masm_fail(a, -EINVAL, "a frame must be built before anything is pushed");
        return;
    }
    masm_unwind_cfa(a, PERFMAP_REG_SP, stubgen_backend_entry_cfa);
    bool seen[UINT8_MAX + 1] = {false};
    for (size_t i = batch->frame_steps.count; i-- > stub->frame.begin;) {
        struct perfmap_frame_step step = batch->frame_steps.items[i];
        if (step.rule == PERFMAP_FRAME_SAVED && !seen[step.reg])
            masm_unwind_restored(a, (uint8_t)step.reg);
        seen[step.reg] |= step.rule != PERFMAP_FRAME_ADDRESS;
    }
}
