#include "jvmti/agent/frames/method_frame.h"

/* A method that must no longer be entered has a jump or a trap over the start of its prologue. */
static bool is_not_entrant(const struct flow *flow, const struct method_layout *layout) {
    uint32_t entry = layout->verified_entry;
    struct instruction first;
    return entry < layout->frame_complete && layout->frame_complete < flow->size &&
           instruction_decode(flow->code + entry, flow->size - entry, &first) &&
           (first.control == CONTROL_JUMP || first.control == CONTROL_HALT);
}

static void follow_with_frame(struct flow *flow, const struct method_layout *layout) {
    struct state body = state_in_frame(layout->frame_size, layout->is_native);
    /* Where the prologue ends, this checks it against the JVM's frame size. */
    if (!layout->is_native || is_not_entrant(flow, layout))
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
    /* Only stubs depend on this, and its change would cost a second pass through much code. */
    struct state entry = state_called();
    entry.has_called = true;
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
