#include "jvmti/agent/frames/steps.h"

#define SP PERFMAP_REG_SP

static struct perfmap_frame_step rule_for(const struct state *state, enum value value,
                                          uint32_t reg) {
    const struct place *place = state ? state_find(state, value) : NULL;
    if (!place)
        return (struct perfmap_frame_step){0, PERFMAP_FRAME_LOST, reg, 0};
    if (place->kind == IN_SLOT)
        return (struct perfmap_frame_step){0, PERFMAP_FRAME_SAVED, reg, place->at};
    if ((uint32_t)place->at == reg)
        return (struct perfmap_frame_step){0, PERFMAP_FRAME_RESTORED, reg, 0};
    return (struct perfmap_frame_step){0, PERFMAP_FRAME_MOVED, reg, place->at};
}

/* By sp where that is possible: a thawed frame's caller gets back its sp, but not its fp. */
static bool find_address(const struct state *state, struct perfmap_frame_step *step) {
    const struct fact sp = {{IN_REGISTER, SP}, state->sp};
    const struct fact *anchor = is_floating(state->sp) ? state_find_anchor(state) : &sp;
    if (!anchor || anchor->value > 0)
        return false;
    *step = (struct perfmap_frame_step){0, PERFMAP_FRAME_ADDRESS, (uint32_t)anchor->place.at,
                                        -anchor->value};
    return true;
}

static void find_rules(const struct state *state, struct frame_rules *rules) {
    if (state && state_find(state, VALUE_RETURN_ADDRESS) && find_address(state, &rules->address)) {
        rules->return_address = rule_for(state, VALUE_RETURN_ADDRESS, PERFMAP_REG_RETURN);
        rules->fp = rule_for(state, VALUE_CALLER_FP, PERFMAP_REG_FP);
        rules->sp = (struct perfmap_frame_step){0, PERFMAP_FRAME_RESTORED, SP, 0};
    } else {
        rules->return_address = rule_for(NULL, VALUE_UNKNOWN, PERFMAP_REG_RETURN);
        rules->sp = rule_for(NULL, VALUE_UNKNOWN, SP);
    }
}

void steps_begin(struct steps *steps) {
    struct state called = state_called();
    find_rules(&called, &steps->latest);
    steps->list.count = 0;
    steps->failed = false;
}

static void add_change(struct steps *steps, uint32_t offset, struct perfmap_frame_step old,
                       struct perfmap_frame_step step) {
    step.offset = offset;
    if (step.rule != old.rule || step.reg != old.reg || step.value != old.value)
        steps->failed |= !VECTOR_APPEND(steps->list, step);
}

void steps_add_state(struct steps *steps, uint32_t offset, const struct state *state) {
    struct frame_rules old = steps->latest;
    find_rules(state, &steps->latest);
    add_change(steps, offset, old.address, steps->latest.address);
    add_change(steps, offset, old.return_address, steps->latest.return_address);
    add_change(steps, offset, old.fp, steps->latest.fp);
    add_change(steps, offset, old.sp, steps->latest.sp);
}

bool steps_add_flow(struct steps *steps, const struct flow *flow, uint32_t start, uint32_t end) {
    bool is_known = false;
    for (uint32_t next; start < end; start = next) {
        steps_add_state(steps, start, flow_state_at(flow, start, &next));
        is_known |= steps->latest.sp.rule != PERFMAP_FRAME_LOST;
    }
    return is_known;
}

void steps_attach(const struct steps *steps, struct perfmap_details *details) {
    static const struct perfmap_frame_step unknown[] = {
        {0, PERFMAP_FRAME_LOST, PERFMAP_REG_RETURN, 0}, {0, PERFMAP_FRAME_LOST, SP, 0}};
    details->frame = steps->failed || !steps->list.items ? unknown : steps->list.items;
    details->frame_step_count = steps->failed ? COUNT_OF(unknown) : steps->list.count;
}
