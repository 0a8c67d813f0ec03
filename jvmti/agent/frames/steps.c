#include "jvmti/agent/frames/steps.h"

#define SP PERFMAP_REG_SP

static struct perfmap_frame_step step(enum perfmap_frame_rule rule, uint32_t reg, int32_t value) {
    return (struct perfmap_frame_step){0, rule, reg, value};
}

static struct perfmap_frame_step rule_for(const struct state *state, enum value value,
                                          uint32_t reg) {
    const struct place *place = state ? state_find(state, value) : NULL;
    if (!place)
        return step(PERFMAP_FRAME_LOST, reg, 0);
    if (place->kind == IN_SLOT)
        return step(PERFMAP_FRAME_SAVED, reg, place->at);
    if ((uint32_t)place->at == reg)
        return step(PERFMAP_FRAME_RESTORED, reg, 0);
    return step(PERFMAP_FRAME_MOVED, reg, place->at);
}

/* By sp where that is possible: a thawed frame's caller gets back its sp, but not its fp. */
static bool find_address(const struct state *state, struct frame_rules *rules) {
    const struct fact sp = {{IN_REGISTER, SP}, state->sp};
    const struct fact *anchor = is_floating(state->sp) ? state_find_anchor(state) : &sp;
    if (!anchor)
        anchor = state_find_saved_sp(state);
    if (!anchor || anchor->value > 0)
        return false;
    struct place place = anchor->place;
    if (place.kind == IN_REGISTER) {
        rules->address = step(PERFMAP_FRAME_ADDRESS, (uint32_t)place.at, -anchor->value);
        rules->indirect = (struct perfmap_frame_step){0};
    } else if (is_floating(state->sp) && place.at >= state->sp) {
        rules->address = step(PERFMAP_FRAME_ADDRESS, SP, place.at - state->sp);
        rules->indirect = step(PERFMAP_FRAME_INDIRECT, 0, -anchor->value);
    } else {
        return false;
    }
    return true;
}

static void find_rules(const struct state *state, struct frame_rules *rules) {
    if (state && state_find(state, VALUE_RETURN_ADDRESS) && find_address(state, rules)) {
        rules->return_address = rule_for(state, VALUE_RETURN_ADDRESS, PERFMAP_REG_RETURN);
        rules->fp = rule_for(state, VALUE_CALLER_FP, PERFMAP_REG_FP);
        rules->sp = step(PERFMAP_FRAME_RESTORED, SP, 0);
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

static bool differ(struct perfmap_frame_step a, struct perfmap_frame_step b) {
    return a.rule != b.rule || a.reg != b.reg || a.value != b.value;
}

static void add(struct steps *steps, uint32_t offset, struct perfmap_frame_step change) {
    change.offset = offset;
    steps->failed |= !VECTOR_APPEND(steps->list, change);
}

void steps_add_rules(struct steps *steps, uint32_t offset, struct frame_rules rules) {
    const struct frame_rules old = steps->latest, *new = &steps->latest;
    steps->latest = rules;
    if (differ(old.address, new->address) || differ(old.indirect, new->indirect)) {
        add(steps, offset, new->address);
        if (new->indirect.rule == PERFMAP_FRAME_INDIRECT)
            add(steps, offset, new->indirect);
    }
    if (differ(old.return_address, new->return_address))
        add(steps, offset, new->return_address);
    if (differ(old.fp, new->fp))
        add(steps, offset, new->fp);
    if (differ(old.sp, new->sp))
        add(steps, offset, new->sp);
}

void steps_add_state(struct steps *steps, uint32_t offset, const struct state *state) {
    struct frame_rules rules = steps->latest;
    find_rules(state, &rules);
    steps_add_rules(steps, offset, rules);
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
