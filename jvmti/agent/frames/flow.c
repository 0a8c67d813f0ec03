#include "jvmti/agent/frames/flow.h"

#define CODE_SIZE_MAX (1 << 24)
#define STATES_MAX 1024
#define CACHE_LINE 64
#define VISITS_PER_BYTE 8

/* An instruction's first byte is marked with the number of its state. */
enum mark {
    UNREACHED,
    INSIDE,  /* an instruction's later byte */
    PADDING, /* zeros that nothing has reached */
    FIRST_STATE,
    /* With a state: follows a call or a computed jump. Some never come here, and other code lies
     * behind them, so any jump to here counts for more. */
    TENTATIVE = 0x8000,
};

/* Most marks are passed over, so they are compared several at a time. */
#define LANES 8
typedef uint16_t mark_vector __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
typedef uint8_t lane_flags __attribute__((vector_size(LANES)));

/* Of a comparison's result: the index of its first true lane, or LANES. */
static inline uint32_t first_lane(mark_vector result) {
    uint64_t flags = (uint64_t) __builtin_convertvector(result, lane_flags);
    return flags ? (uint32_t)__builtin_ctzll(flags) / 8 : LANES;
}

void flow_open(struct flow *flow, const void *code, size_t size) {
    *flow = (struct flow){.code = code, .size = (uint32_t)size, .budget = size * VISITS_PER_BYTE};
    flow->marks = size <= CODE_SIZE_MAX ? calloc(size + LANES, sizeof *flow->marks) : NULL;
    flow->failed = !flow->marks;
    /* Another processor has just written the code, and it is read out of order. */
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch(flow->code + offset);
}

void flow_close(struct flow *flow) {
    free(flow->marks);
    free(flow->states.items);
    free(flow->pending.items);
}

static bool is_reached(uint16_t mark) {
    return mark >= FIRST_STATE && mark < TENTATIVE;
}

static const struct state *state_of(const struct flow *flow, uint16_t mark) {
    return &flow->states.items[(mark & ~TENTATIVE) - FIRST_STATE];
}

static uint16_t mark_for(struct flow *flow, const struct state *state) {
    size_t index = flow->states.count;
    while (index > 0 && !state_equals(&flow->states.items[index - 1], state))
        index--;
    if (index > 0)
        return (uint16_t)(FIRST_STATE + index - 1);
    flow->failed |= flow->states.count == STATES_MAX || !VECTOR_APPEND(flow->states, *state);
    return (uint16_t)(FIRST_STATE + flow->states.count - 1);
}

static bool halts(const struct flow *flow, uint32_t offset) {
    struct instruction instruction;
    return instruction_decode(flow->code + offset, flow->size - offset, &instruction) &&
           instruction.control == CONTROL_HALT;
}

/* The mark for a state that holds both for the old ways to the offset and for a new one. */
static uint16_t merge(struct flow *flow, uint32_t offset, uint16_t mark, bool is_tentative) {
    struct state merged = *state_of(flow, flow->marks[offset]);
    if (is_tentative && merged.sp != state_of(flow, mark)->sp)
        return flow->marks[offset];
    flow->failed |= !state_merge(&merged, state_of(flow, mark)) && !halts(flow, offset);
    return mark_for(flow, &merged);
}

/* Returns whether the instruction there must be followed, for the first time or again. */
static inline bool arrive(struct flow *flow, uint32_t offset, uint16_t mark, bool is_tentative) {
    if (flow->failed || offset >= (flow->size & -processor.alignment) ||
        flow->marks[offset] == mark)
        return false;
    uint16_t old = flow->marks[offset];
    if (old == INSIDE) {
        flow->failed |= !is_tentative;
        return false;
    }
    if (is_reached(old))
        mark = merge(flow, offset, mark, is_tentative);
    flow->marks[offset] = mark;
    return mark != old && !flow->failed;
}

static void jump(struct flow *flow, uint32_t offset, uint16_t mark, bool is_tentative) {
    if (arrive(flow, offset, mark, is_tentative))
        flow->failed |= !VECTOR_APPEND(flow->pending, offset);
}

static void arrive_later(struct flow *flow, uint32_t offset, uint16_t mark) {
    if (is_reached(flow->marks[offset]) || flow->marks[offset] == INSIDE) {
        jump(flow, offset, mark, true);
        return;
    }
    flow->marks[offset] = mark | TENTATIVE;
    if (offset < flow->cursor)
        flow->cursor = offset;
}

static bool decode(struct flow *flow, uint32_t offset, struct instruction *instruction) {
    flow->failed |= flow->budget-- == 0 ||
                    !instruction_decode(flow->code + offset, flow->size - offset, instruction);
    if (flow->failed)
        return false;
    bool overlaps = false;
    uint16_t *mark = &flow->marks[offset], *end = mark + instruction->length;
    while (++mark < end) {
        overlaps |= is_reached(*mark);
        *mark = INSIDE;
    }
    flow->failed = overlaps;
    return !overlaps;
}

/* `state` is that after the call. */
static void call_subroutine(struct flow *flow, uint32_t offset, struct state state) {
    if (!flow->is_intrinsic || offset == 0 || offset >= flow->size)
        return;
    state.sp -= processor.pushed_by_call;
    state.is_nested = true;
    jump(flow, offset, mark_for(flow, &state), false);
}

/* Returns whether the next instruction runs straight after this one. */
static bool transfer(struct flow *flow, uint32_t offset, const struct instruction *instruction,
                     uint16_t mark) {
    uint32_t target = offset + (uint32_t)instruction->target, next = offset + instruction->length;
    const struct state *state = state_of(flow, mark);
    switch (instruction->control) {
    case CONTROL_NEXT:
    case CONTROL_NOP:
        return true;
    case CONTROL_BRANCH:
        jump(flow, target, mark, false);
        return true;
    case CONTROL_JUMP:
        if (instruction->target != NO_TARGET)
            jump(flow, target, mark, false);
        else if (flow->is_intrinsic && !is_floating(state->sp))
            arrive_later(flow, next, mark);
        break;
    case CONTROL_CALL:
        call_subroutine(flow, target, *state);
        arrive_later(flow, next, mark);
        break;
    case CONTROL_RETURN:
        flow->failed |=
            !state->is_nested && !is_floating(state->sp) && state->sp != -processor.pushed_by_call;
        break;
    case CONTROL_HALT:
        break;
    }
    return false;
}

static void follow(struct flow *flow, uint32_t offset, bool is_tentative) {
    uint16_t mark = UNREACHED;
    struct state state;
    struct instruction instruction;
    do {
        if (!decode(flow, offset, &instruction))
            return;
        if (mark != flow->marks[offset]) {
            mark = flow->marks[offset];
            state = *state_of(flow, mark);
        }
        if (state_apply(&state, &instruction))
            mark = mark_for(flow, &state);
        if (flow->failed || !transfer(flow, offset, &instruction, mark))
            return;
        offset += instruction.length;
        is_tentative &= instruction.control == CONTROL_NOP;
    } while (arrive(flow, offset, mark, is_tentative));
}

static void start_at(struct flow *flow, uint32_t offset, uint16_t mark, bool is_tentative) {
    if (arrive(flow, offset, mark, is_tentative))
        follow(flow, offset, is_tentative);
    while (!flow->failed && flow->pending.count > 0)
        follow(flow, flow->pending.items[--flow->pending.count], false);
}

void flow_enter(struct flow *flow, uint32_t offset, struct state state) {
    start_at(flow, offset, mark_for(flow, &state), false);
}

/* Some intrinsics hold dead code, as String.compareTo does where there is AVX-512. An assumption
 * about it is false if it leads straight to a jump into code that has another sp. Returns where
 * such code ends, or 0. */
static uint32_t end_of_dead_code(const struct flow *flow, uint32_t offset, struct state state) {
    struct instruction instruction = {.control = CONTROL_NEXT};
    uint32_t target = 0;
    while (instruction.control == CONTROL_NEXT || instruction.control == CONTROL_NOP) {
        if (offset >= flow->size || flow->marks[offset] != UNREACHED ||
            !instruction_decode(flow->code + offset, flow->size - offset, &instruction))
            return 0;
        state_apply(&state, &instruction);
        target = offset + (uint32_t)instruction.target;
        offset += instruction.length;
    }
    bool joins = instruction.control == CONTROL_JUMP && instruction.target != NO_TARGET &&
                 target < flow->size && is_reached(flow->marks[target]) && !halts(flow, target);
    return joins && !state_merge(&state, state_of(flow, flow->marks[target])) ? offset : 0;
}

/* Compilers put slow paths behind the code that jumps to them. So in the order of addresses, an
 * assumption is made only where no jump will say better. */
void flow_complete(struct flow *flow, uint32_t start, uint32_t end, const struct state *assumed) {
    for (flow->cursor = 0; !flow->failed && flow->cursor < flow->size;) {
        uint32_t offset = flow->cursor;
        /* The mark behind the code stops this. */
        for (uint32_t lane = LANES; lane == LANES; offset += lane) {
            mark_vector marks = *(const mark_vector *)&flow->marks[offset];
            lane = first_lane(
                (mark_vector)((marks == (uint16_t)UNREACHED) | (marks >= (uint16_t)TENTATIVE)));
        }
        flow->cursor = offset + processor.alignment;
        uint16_t mark = flow->marks[offset];
        bool is_assumed = mark == UNREACHED && assumed && offset >= start && offset < end;
        if (offset == flow->size || (!is_assumed && !(mark & TENTATIVE)))
            continue;
        /* Such as the last bytes of a constant that C1 will patch, and has written a jump over. */
        if (processor.alignment == 1 && flow->code[offset] == 0 &&
            (is_assumed || flow->is_intrinsic)) {
            flow->marks[offset] = PADDING;
            continue;
        }
        uint32_t dead_end = is_assumed ? end_of_dead_code(flow, offset, *assumed) : 0;
        if (dead_end)
            flow->cursor = dead_end;
        else
            start_at(flow, offset, is_assumed ? mark_for(flow, assumed) : mark & ~TENTATIVE, true);
    }
}

void flow_fill(struct flow *flow, uint32_t start, struct state state) {
    uint16_t mark = mark_for(flow, &state);
    for (uint32_t offset = start; !flow->failed && offset < flow->size; offset++)
        if (flow->marks[offset] == UNREACHED)
            flow->marks[offset] = mark;
}

const struct state *flow_state_at(const struct flow *flow, uint32_t offset, uint32_t *end) {
    *end = flow->size;
    if (flow->failed)
        return NULL;
    uint16_t mark = flow->marks[offset];
    offset++;
    for (uint32_t lane = LANES; lane == LANES && offset < flow->size; offset += lane) {
        mark_vector marks = *(const mark_vector *)&flow->marks[offset];
        lane = first_lane((mark_vector)((marks != mark) & (marks != (uint16_t)INSIDE) &
                                        (marks != (uint16_t)PADDING)));
    }
    *end = offset < flow->size ? offset : flow->size;
    return is_reached(mark) ? state_of(flow, mark) : NULL;
}
