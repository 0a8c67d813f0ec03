/* Each register holds a rule, in terms of the registers at the first instruction. At a return, the
 * registers are the caller's, so those rules are the row. */
#include "profile/unwind/scan.h"

#define STEPS_MAX 2000
#define SEEN_SLOTS 4096
#define PENDING_MAX 32
#define STORES_MAX 16
#define STRAIGHT_MAX 256

struct path {
    uint64_t pc;
    struct rule registers[REGISTER_COUNT + 1];
    struct store {
        struct rule address, value;
    } stores[STORES_MAX];
    size_t store_count;
    bool has_popped_record; /* x86-64's, which settles the row */
    bool just_called;
    struct rule sp_at_call; /* the highest; undefined before the first */
};

struct code_window {
    struct moment moment;
    uint64_t start;
    size_t size;
    uint8_t bytes[512];
};

struct scan {
    const struct scan_request *request;
    struct code_window window;
    struct path pending[PENDING_MAX];
    size_t pending_count;
    int steps;
    bool avoids_calls;
    bool met_return_at_call; /* with the stack pointer that a call before it had */
    bool is_partial;         /* some of the code was not looked at */
    uint32_t seen[SEEN_SLOTS];
    enum control_flow jump; /* the best way out short of a return, with its row; or FLOW_STOP */
    struct row row;
};

static struct instruction fetch(struct code_window *window, uint64_t pc) {
    uint64_t offset = pc - window->start;
    bool is_full = window->size == sizeof window->bytes;
    if (offset >= window->size || (is_full && offset + INSTRUCTION_MAX > window->size)) {
        window->start = pc;
        window->size = read_code(window->moment, pc, window->bytes, sizeof window->bytes);
        offset = 0;
    }
    return instruction_decode(window->bytes + offset, window->size - offset);
}

static bool is_new(struct scan *scan, uint64_t pc) {
    uint32_t key = (uint32_t)(pc - scan->request->pc) ^ 0x80000000, slot = key * 7 % SEEN_SLOTS;
    while (scan->seen[slot] && scan->seen[slot] != key)
        slot = (slot + 1) % SEEN_SLOTS;
    bool was_empty = !scan->seen[slot];
    scan->seen[slot] = key;
    return was_empty;
}

static struct rule plus(struct rule value, int32_t offset) {
    bool is_known = offset == 0 || (value.kind == RULE_VALUE &&
                                    !__builtin_add_overflow(value.offset, offset, &value.offset));
    return is_known ? value : (struct rule){0};
}

static struct rule load(const struct path *path, struct rule address) {
    if (address.kind != RULE_VALUE)
        return (struct rule){0};
    for (size_t i = 0; i < path->store_count; i++)
        if (rule_equal(path->stores[i].address, address))
            return path->stores[i].value;
    bool is_unknown =
        address.base == NO_REGISTER || (address.base == REGISTER_SP && address.offset < 0);
    return is_unknown ? (struct rule){0} : rule_saved(address.base, address.offset);
}

/* Only what a frame saves matters, and that comes first. */
static void store(struct path *path, struct rule address, struct rule value) {
    size_t i = 0;
    while (i < path->store_count && !rule_equal(path->stores[i].address, address))
        i++;
    if (i == STORES_MAX || address.kind != RULE_VALUE)
        return;
    path->stores[i] = (struct store){address, value};
    path->store_count = MAX(path->store_count, i + 1);
}

/* As a table would put it, so that a frame record is known for one. */
static struct rule from_cfa(struct rule rule, struct rule cfa) {
    int32_t offset;
    return rule.kind == RULE_SAVED && rule.base == cfa.base &&
                   !__builtin_sub_overflow(rule.offset, cfa.offset, &offset)
               ? rule_saved(BASE_CFA, offset)
               : rule;
}

static bool make_row(const struct path *path, struct rule cfa, struct rule return_address,
                     struct row *row) {
    /* Some runtimes drop or shuffle a varying number of arguments on their way out. */
    bool has_sp = cfa.kind == RULE_VALUE && cfa.base != NO_REGISTER &&
                  (cfa.base != REGISTER_SP || cfa.offset >= 0);
    cfa = has_sp ? cfa : rule_value(REGISTER_SP, 0);
    *row = (struct row){has_sp ? 0 : ROW_NO_SP, .cfa = cfa,
                        .return_address = from_cfa(return_address, cfa)};
    if (rule_equal(load(path, path->registers[REGISTER_FP]), rule_value(REGISTER_FP, 0)))
        row->flags |= ROW_MAKES_CALLERS_RECORD;
    for (uint8_t column = 0; column < REGISTER_COUNT; column++)
        if (column != REGISTER_SP && CALLEE_SAVED & REGISTER_BIT(column) &&
            !rule_equal(path->registers[column], rule_value(column, 0)))
            row_add(row, column, from_cfa(path->registers[column], cfa));
    return return_address.kind != RULE_UNDEFINED;
}

/* Behind a call that never returns may lie another function. What that takes for its return address
 * lies in this one's frame. */
static bool is_above_calls(const struct path *path, struct rule address) {
    return path->sp_at_call.kind == RULE_UNDEFINED || address.base != path->sp_at_call.base ||
           address.offset > path->sp_at_call.offset;
}

static bool row_at_return(const struct path *path, struct row *row) {
    struct rule sp = path->registers[REGISTER_SP];
#if CALL_SIZE
    return is_above_calls(path, sp) && make_row(path, plus(sp, CALL_SIZE), load(path, sp), row);
#else
    return make_row(path, sp, path->registers[REGISTER_LINK], row);
#endif
}

static void apply(const struct scan *scan, struct path *path, const struct effect *effect,
                  struct row *row) {
    struct rule address = plus(path->registers[effect->base], effect->offset);
    struct rule *reg = &path->registers[effect->reg];
    if (effect->kind == EFFECT_STORE) {
        store(path, address, *reg);
        return;
    }
    /* Where the register has other uses, only a pop tells a record from a linked list. */
    bool pops_record = CALL_SIZE && effect->kind == EFFECT_LOAD && effect->reg == REGISTER_FP &&
                       (effect->base == REGISTER_SP || scan->request->keeps_frame_pointers) &&
                       address.kind == RULE_VALUE && rule_equal(address, *reg) &&
                       is_above_calls(path, plus(address, WORD));
    *reg = effect->kind == EFFECT_SET ? address : load(path, address);
    if (pops_record && !path->has_popped_record)
        path->has_popped_record =
            make_row(path, plus(address, FRAME_RECORD_SIZE), load(path, plus(address, WORD)), row);
}

static void clobber(struct path *path, uint64_t registers) {
    for (; registers; registers &= registers - 1)
        path->registers[__builtin_ctzll(registers)] = (struct rule){0};
}

static void note_call(struct path *path) {
    clobber(path, ~CALLEE_SAVED & (REGISTER_BIT(REGISTER_COUNT) - 1));
    path->just_called = true;
    struct rule sp = path->registers[REGISTER_SP], *highest = &path->sp_at_call;
    if (highest->kind == RULE_UNDEFINED ||
        (sp.base == highest->base && sp.offset > highest->offset))
        *highest = sp;
}

static void note_indirect_jump(struct scan *scan, const struct path *path, enum control_flow flow) {
    struct row row;
    if (flow > scan->jump && row_at_return(path, &row)) {
        scan->jump = flow;
        scan->row = row;
    }
}

static void note_branch(struct scan *scan, const struct path *path, uint64_t target) {
    scan->is_partial |= scan->pending_count == PENDING_MAX;
    if (scan->pending_count < PENDING_MAX) {
        scan->pending[scan->pending_count] = *path;
        scan->pending[scan->pending_count++].pc = target;
    }
}

/* Paths join, and only the first goes on from there, so one that knows less goes last. */
static bool postpone(struct scan *scan, const struct path *path) {
    if (scan->pending_count == 0 || scan->pending_count == PENDING_MAX)
        return false;
    scan->pending[scan->pending_count++] = scan->pending[0];
    scan->pending[0] = *path;
    return true;
}

static bool follow(struct scan *scan, struct path *path, struct row *row) {
    while (scan->steps++ < STEPS_MAX && is_new(scan, path->pc)) {
        struct instruction instruction = fetch(&scan->window, path->pc);
        enum control_flow flow = instruction.flow;
        scan->is_partial |= scan->window.size == 0;
        if (flow == FLOW_STOP || (flow == FLOW_CALL && scan->avoids_calls) ||
            (flow == FLOW_PADDING && path->just_called && instruction.size > 1))
            break;
        path->just_called = false;
        for (uint8_t i = 0; i < instruction.effect_count; i++)
            apply(scan, path, &instruction.effects[i], row);
        clobber(path, instruction.clobbers | REGISTER_BIT(NO_REGISTER));
        /* What is pushed from here on can still be found, from a base that is like no other. */
        bool lost_sp = path->registers[REGISTER_SP].kind != RULE_VALUE;
        if (lost_sp)
            path->registers[REGISTER_SP] = rule_value(NO_REGISTER, scan->steps << 20);
        if (path->has_popped_record && flow != FLOW_NEXT)
            break;
        if (flow == FLOW_RETURN) {
            scan->met_return_at_call |= rule_equal(path->registers[REGISTER_SP], path->sp_at_call);
            return row_at_return(path, row);
        }
        if (flow == FLOW_INDIRECT || flow == FLOW_TAIL_CALL) {
            note_indirect_jump(scan, path, flow);
            return false;
        }
        if (flow == FLOW_CALL)
            note_call(path);
        if (flow == FLOW_BRANCH)
            note_branch(scan, path, path->pc + (uint64_t)instruction.distance);
        path->pc += flow == FLOW_JUMP ? (uint64_t)instruction.distance : instruction.size;
        if (lost_sp && !path->has_popped_record && postpone(scan, path))
            return false;
    }
    /* A function that realigns the stack has its record below a copy of the return address. */
    struct rule sp = path->registers[REGISTER_SP];
    if (path->has_popped_record && sp.base != row->cfa.base)
        row->flags |= ROW_NO_SP;
    return path->has_popped_record;
}

static bool find_return(struct scan *scan, struct row *row) {
    scan->window.moment = scan->request->moment;
    struct path path = {.pc = scan->request->pc};
    for (uint8_t column = 0; column < REGISTER_COUNT; column++)
        path.registers[column] = rule_value(column, 0);
    if (scan->request->after_call)
        note_call(&path);
    for (; !follow(scan, &path, row); path = scan->pending[--scan->pending_count])
        if (scan->pending_count == 0)
            return false;
    return true;
}

bool scan_for_row(const struct scan_request *request, struct row *row) {
    g_autofree struct scan *scan = g_new0(struct scan, 1);
    scan->request = request;
    if (find_return(scan, row))
        return true;
    *row = scan->row;
    bool saw_all = !scan->is_partial && scan->steps < STEPS_MAX;
    if (scan->jump == FLOW_TAIL_CALL ||
        (scan->jump == FLOW_INDIRECT && saw_all && request->keeps_frame_pointers))
        return true;
    if (!scan->met_return_at_call || request->after_call)
        return false;
    /* Erlang's slow paths call without a frame, and keep the paths that join them from going on. */
    *scan = (struct scan){request, .avoids_calls = true};
    return find_return(scan, row);
}

bool runs_straight_to(struct moment moment, uint64_t from, uint64_t to) {
    struct code_window window = {.moment = moment};
    while (to - from <= STRAIGHT_MAX) {
        struct instruction instruction = fetch(&window, from);
        if (to - from < instruction.size)
            return true;
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_PADDING &&
            instruction.flow != FLOW_CALL)
            return false;
        from += instruction.size;
    }
    return false;
}
