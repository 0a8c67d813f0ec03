#include "jvmti/agent/frames/state.h"

#include <string.h>

#define SP PERFMAP_REG_SP
#define FP PERFMAP_REG_FP
#define RETURN_SLOT (-WORD_SIZE)
#define FP_SLOT (-2 * WORD_SIZE)
#define FRAME_SIZE_MAX (1 << 24)

static struct place in_register(uint8_t reg) {
    return (struct place){IN_REGISTER, reg};
}

static struct place in_slot(int32_t address) {
    return (struct place){IN_SLOT, address};
}

static bool same_place(struct place a, struct place b) {
    return a.kind == b.kind && a.at == b.at;
}

static enum value value_in(const struct state *state, struct place place) {
    for (uint32_t i = 0; i < state->count; i++)
        if (same_place(state->facts[i].place, place))
            return state->facts[i].value;
    return VALUE_UNKNOWN;
}

/* Drops the facts about these registers, and about the slots from `low` up to `high`. */
static bool forget(struct state *state, uint32_t registers, int32_t low, int32_t high) {
    uint32_t count = state->count;
    state->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct place place = state->facts[i].place;
        if (place.kind == IN_REGISTER ? !(registers >> place.at & 1)
                                      : place.at < low || place.at >= high)
            state->facts[state->count++] = state->facts[i];
    }
    return state->count != count;
}

static bool assign(struct state *state, struct place place, enum value value) {
    bool changed = place.kind == IN_REGISTER ? forget(state, REGISTER_BIT(place.at), 0, 0)
                                             : forget(state, 0, place.at, place.at + WORD_SIZE);
    if (value == VALUE_UNKNOWN || state->count == FACTS_MAX)
        return changed;
    state->facts[state->count++] = (struct fact){place, value};
    return true;
}

struct state state_jumped(uint8_t return_register) {
    struct state state = {0};
    assign(&state, in_register(FP), VALUE_CALLER_FP);
    if (return_register != NO_REGISTER)
        assign(&state, in_register(return_register), VALUE_RETURN_ADDRESS);
    return state;
}

struct state state_called(void) {
    if (!processor.pushed_by_call)
        return state_jumped(PERFMAP_REG_RETURN);
    struct state state = state_jumped(NO_REGISTER);
    state.sp = RETURN_SLOT;
    assign(&state, in_slot(RETURN_SLOT), VALUE_RETURN_ADDRESS);
    return state;
}

struct state state_in_frame(int32_t size, bool has_fp) {
    struct state state = {.sp = size > 0 && size < FRAME_SIZE_MAX ? -size : FLOATING,
                          .has_called = true};
    assign(&state, in_slot(RETURN_SLOT), VALUE_RETURN_ADDRESS);
    assign(&state, in_slot(FP_SLOT), VALUE_CALLER_FP);
    if (has_fp)
        assign(&state, in_register(FP), FP_SLOT);
    return state;
}

static enum value read_register(const struct state *state, uint8_t reg) {
    return reg == SP ? state->sp : value_in(state, in_register(reg));
}

static enum value add(enum value base, int32_t offset) {
    if (!is_address(base))
        return offset == 0 ? base : VALUE_UNKNOWN;
    int64_t distance = (int64_t)base + offset - (is_floating(base) ? FLOATING : 0);
    return distance > -FRAME_SIZE_MAX && distance < FRAME_SIZE_MAX ? base + offset : VALUE_UNKNOWN;
}

/* A signal handler may overwrite what lies below sp, and no sample holds it. */
static void move_sp(struct state *state, enum value address) {
    if (!is_address(address) || !is_floating(address))
        forget(state, 0, FLOATING / 2, INT32_MAX);
    state->sp = is_address(address) ? address : FLOATING;
    forget(state, 0, is_floating(state->sp) ? FLOATING / 2 : INT32_MIN, state->sp);
}

static bool write_register(struct state *state, uint8_t reg, enum value value) {
    if (reg != SP)
        return assign(state, in_register(reg), is_floating(value) ? VALUE_UNKNOWN : value);
    move_sp(state, value);
    return true;
}

static bool store(struct state *state, int32_t address, uint8_t reg) {
    enum value value = reg == NO_REGISTER ? VALUE_UNKNOWN : read_register(state, reg);
    if (value == VALUE_RETURN_ADDRESS && is_floating(address) && address == state->sp &&
        processor.pushed_by_call) {
        /* An adapter has aligned the stack for compiled code. Its caller's frame is found by fp. */
        enum value fp = read_register(state, FP);
        *state = state_called();
        assign(state, in_register(FP), fp == VALUE_CALLER_FP ? fp : VALUE_UNKNOWN);
        return true;
    }
    /* Before it calls the runtime, a stub that was jumped to fills in where it came from. After
     * that, it would write where to go next, which is no call site. */
    if (address == RETURN_SLOT && address > state->sp && !state->has_called &&
        value == VALUE_UNKNOWN && value_in(state, in_register(FP)) == FP_SLOT)
        value = VALUE_RETURN_ADDRESS;
    /* The register is now free. To forget it at once saves a second pass through each loop. */
    if (address == FP_SLOT && value == VALUE_CALLER_FP)
        forget(state, REGISTER_BIT(reg), 0, 0);
    return assign(state, in_slot(address), is_floating(value) ? VALUE_UNKNOWN : value);
}

static bool apply_move(struct state *state, const struct move *move) {
    enum value sum = add(read_register(state, move->base), move->offset);
    switch (move->kind) {
    case MOVE_COPY:
        /* The addresses of locals would crowd out the facts that matter. */
        if (move->offset != 0 && move->reg != SP && move->reg != FP)
            sum = VALUE_UNKNOWN;
        return write_register(state, move->reg, sum);
    case MOVE_ALIGN:
        return write_register(state, move->reg,
                              state->is_aligned && !is_floating(sum) ? sum & -16 : VALUE_UNKNOWN);
    case MOVE_LOAD:
        return write_register(state, move->reg,
                              is_address(sum) ? value_in(state, in_slot(sum)) : VALUE_UNKNOWN);
    case MOVE_STORE:
        return is_address(sum) && store(state, sum, move->reg);
    }
    return false;
}

/* Most instructions neither write a register that matters nor take an address from one. */
static bool concerns(const struct state *state, const struct instruction *instruction) {
    uint32_t known = REGISTER_BIT(SP), used = instruction->clobbers;
    for (uint32_t i = 0; i < state->count; i++)
        if (state->facts[i].place.kind == IN_REGISTER)
            known |= REGISTER_BIT(state->facts[i].place.at);
    for (uint32_t i = 0; i < instruction->move_count; i++) {
        const struct move *move = &instruction->moves[i];
        used |= REGISTER_BIT(move->base) | (move->kind == MOVE_STORE ? 0 : REGISTER_BIT(move->reg));
    }
    return (used & known) || instruction->control == CONTROL_CALL;
}

bool state_apply(struct state *state, const struct instruction *instruction) {
    if (!concerns(state, instruction))
        return false;
    bool changed = false;
    for (uint32_t i = 0; i < instruction->move_count; i++)
        changed |= apply_move(state, &instruction->moves[i]);
    uint32_t clobbers = instruction->clobbers;
    if (instruction->control == CONTROL_CALL) {
        clobbers |= ~processor.callee_saved;
        changed |= !state->has_called;
        state->has_called = true;
    }
    if (clobbers & REGISTER_BIT(SP))
        changed |= write_register(state, SP, VALUE_UNKNOWN);
    return (clobbers && forget(state, clobbers, 0, 0)) || changed;
}

bool state_merge(struct state *state, const struct state *other) {
    bool differs = state->sp != other->sp;
    bool both_fixed = !is_floating(state->sp) && !is_floating(other->sp);
    struct state merged = {.sp = differs && !is_floating(state->sp) ? FLOATING : state->sp,
                           .is_aligned = state->is_aligned && other->is_aligned,
                           .has_called = state->has_called || other->has_called,
                           .is_nested = state->is_nested || other->is_nested};
    for (uint32_t i = 0; i < state->count; i++) {
        struct fact fact = state->facts[i];
        bool holds = !is_floating(fact.place.at) && value_in(other, fact.place) == fact.value;
        /* A slot may also be known by its distance from sp. */
        if (!holds && fact.place.kind == IN_SLOT &&
            is_floating(fact.place.at) == is_floating(state->sp)) {
            int32_t distance = fact.place.at - state->sp;
            holds = value_in(other, in_slot(other->sp + distance)) == fact.value;
            fact.place.at = merged.sp + distance;
        }
        if (holds)
            merged.facts[merged.count++] = fact;
    }
    *state = merged;
    /* No code could find its way back from there. */
    return !(differs && both_fixed) || state_find_anchor(state) || state_find_saved_sp(state);
}

bool state_equals(const struct state *a, const struct state *b) {
    return a->sp == b->sp && a->is_aligned == b->is_aligned && a->has_called == b->has_called &&
           a->is_nested == b->is_nested && a->count == b->count &&
           memcmp(a->facts, b->facts, a->count * sizeof *a->facts) == 0;
}

const struct place *state_find(const struct state *state, enum value value) {
    const struct place *found = NULL;
    for (uint32_t i = 0; i < state->count; i++) {
        const struct place *place = &state->facts[i].place;
        if (state->facts[i].value != value)
            continue;
        if (place->kind == IN_SLOT && !is_floating(place->at) && place->at % WORD_SIZE == 0)
            return place;
        if (place->kind == IN_REGISTER && !found)
            found = place;
    }
    return found;
}

const struct fact *state_find_anchor(const struct state *state) {
    const struct fact *found = NULL;
    for (const struct fact *fact = state->facts; fact < state->facts + state->count; fact++)
        if (fact->place.kind == IN_REGISTER && is_address(fact->value) &&
            (!found || fact->place.at == FP))
            found = fact;
    return found;
}

const struct fact *state_find_saved_sp(const struct state *state) {
    for (const struct fact *fact = state->facts; fact < state->facts + state->count; fact++)
        if (is_floating(fact->place.at) && is_address(fact->value))
            return fact;
    return NULL;
}
