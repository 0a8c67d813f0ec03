#include "jvmti/agent/frames/method_frame.h"

/* On x86-64, a stack bang is so much longer than the jump that is written over it. */
#define REST_OF_BANG 2

static struct state state_at_entry(void) {
    /* Only stubs depend on this, and its change would cost a second pass through much code. */
    struct state entry = state_called();
    entry.has_called = true;
    return entry;
}

/* A method that must no longer be entered has a jump or a trap over the start of its prologue.
 * Returns where that ends, or 0. */
static uint32_t end_of_patch(const struct flow *flow, const struct method_layout *layout) {
    uint32_t entry = layout->verified_entry;
    struct instruction first;
    bool is_patched = entry < layout->frame_complete && layout->frame_complete < flow->size &&
                      instruction_decode(flow->code + entry, flow->size - entry, &first) &&
                      (first.control == CONTROL_JUMP || first.control == CONTROL_HALT);
    return is_patched ? entry + first.length : 0;
}

/* Whether the instructions from `offset` up to `end` build all of the frame. */
static bool builds_frame(const struct flow *flow, uint32_t offset, uint32_t end,
                         struct state body) {
    struct state state = state_at_entry();
    for (struct instruction next; offset < end; offset += next.length) {
        if (offset % processor.alignment ||
            !instruction_decode(flow->code + offset, end - offset, &next) ||
            next.control == CONTROL_JUMP || next.control == CONTROL_RETURN ||
            next.control == CONTROL_HALT)
            return false;
        state_apply(&state, &next);
    }
    uint32_t facts = body.count;
    return state.sp == body.sp && state_merge(&body, &state) && body.count == facts;
}

/* Samples from before the patch may lie there, above all in the entry barrier. What was written
 * over is mostly a stack bang or a nop, and has left the frame to the rest. */
static void follow_rest_of_prologue(struct flow *flow, uint32_t patch_end, uint32_t end,
                                    struct state body) {
    if (builds_frame(flow, patch_end + REST_OF_BANG, end, body))
        flow_enter(flow, patch_end + REST_OF_BANG, state_at_entry());
    else if (builds_frame(flow, patch_end, end, body))
        flow_enter(flow, patch_end, state_at_entry());
}

static void follow_with_frame(struct flow *flow, const struct method_layout *layout) {
    struct state body = state_in_frame(layout->frame_size, layout->is_native);
    uint32_t patch_end = end_of_patch(flow, layout);
    if (patch_end)
        follow_rest_of_prologue(flow, patch_end, layout->frame_complete, body);
    /* Where the prologue ends, this checks it against the JVM's frame size. */
    if (!layout->is_native || patch_end)
        flow_enter(flow, layout->frame_complete, body);
    flow_enter(flow, layout->exception_handler, body);
    for (size_t i = 0; i < COUNT_OF(layout->deopt_handlers); i++)
        flow_enter(flow, layout->deopt_handlers[i], body);
    flow_complete(flow, layout->frame_complete, layout->stubs, &body);
    /* The method calls its own stubs, but is not its own caller. The JVM rewrites them at will. */
    body.sp -= processor.pushed_by_call;
    flow_fill(flow, layout->stubs, body);
}

/* To deoptimize a frame, the JVM saves its pc in it, and has its callee return to the handler.
 * Tools look up the byte before a return address, and no instruction begins at that one. */
static void add_steps(const struct flow *flow, const struct method_layout *layout,
                      struct steps *steps) {
    struct state deoptimized = state_jumped(NO_REGISTER);
    deoptimized.facts[deoptimized.count++] =
        (struct fact){{IN_SLOT, layout->original_pc}, VALUE_RETURN_ADDRESS};
    uint32_t start = 0;
    for (size_t i = 0; i < COUNT_OF(layout->deopt_handlers); i++) {
        uint32_t handler = layout->deopt_handlers[i];
        if (handler <= start || handler >= flow->size)
            continue;
        steps_add_flow(steps, flow, start, handler - 1);
        steps_add_state(steps, handler - 1, &deoptimized);
        start = handler;
    }
    steps_add_flow(steps, flow, start, flow->size);
}

void method_frame_describe(const uint8_t *code, size_t size, const struct method_layout *layout,
                           struct steps *steps) {
    struct flow flow;
    flow_open(&flow, code, size);
    struct state entry = state_at_entry();
    flow_enter(&flow, layout->verified_entry, entry);
    flow_enter(&flow, layout->osr_entry, entry);
    flow_enter(&flow, 0, entry);
    if (layout->frame_size > 0)
        follow_with_frame(&flow, layout);
    else /* the intrinsics of method handles, which only jump */
        flow_complete(&flow, 0, 0, NULL);
    steps_begin(steps);
    add_steps(&flow, layout, steps);
    flow_close(&flow);
}
