#include "profile/unwind/cfi.h"

#include <dwarf.h>

#include "perfmap/debug/dwarf_cursor.h"

#define REMEMBERED_MAX 8
#define PRIMARY_OPERATION 0xc0
/* The general registers, and x86-64's column for the return address. */
#define COLUMN_COUNT (REGISTER_COUNT + 1)

struct columns {
    struct rule cfa;
    int32_t cfa_offset; /* hand-written rules count on it to outlast an expression */
    struct rule rules[COLUMN_COUNT];
};

/* Until a row is made, an expression's base says which instructions its offset counts from. */
enum {
    IN_INITIAL,
    IN_PROGRAM
};

struct interpreter {
    const struct unwind_rules *rules;
    struct cursor code;
    uint8_t part;
    uint64_t location;
    struct columns now, initial, remembered[REMEMBERED_MAX];
    size_t remembered_count;
};

static const uint8_t *instructions_of(const struct unwind_rules *rules, uint8_t part) {
    return part == IN_INITIAL ? rules->initial : rules->program;
}

static uint64_t unsigned_operand(struct interpreter *state) {
    return cursor_leb(&state->code, false);
}

static int32_t narrow(struct interpreter *state, uint64_t value) {
    state->code.overrun |= (int64_t)value != (int32_t)value;
    return (int32_t)value;
}

static int32_t factored_operand(struct interpreter *state, bool is_signed) {
    uint64_t value = cursor_leb(&state->code, is_signed);
    return narrow(state, value * (uint64_t)state->rules->data_alignment);
}

/* Any other than a general register is never known. */
static uint8_t register_operand(struct interpreter *state) {
    uint64_t number = unsigned_operand(state);
    return number < COLUMN_COUNT ? (uint8_t)number : COLUMN_COUNT;
}

static struct rule expression_operand(struct interpreter *state, enum rule_kind kind) {
    uint64_t size = unsigned_operand(state);
    uint64_t offset = (uint64_t)(state->code.at - instructions_of(state->rules, state->part));
    cursor_skip(&state->code, size, 1);
    return (struct rule){(uint8_t)kind, state->part,
                         .size = size < UINT8_MAX ? (uint8_t)size : UINT8_MAX,
                         .offset = narrow(state, offset)};
}

static void set(struct interpreter *state, uint8_t column, struct rule rule) {
    if (column < COLUMN_COUNT)
        state->now.rules[column] = rule;
}

static void restore(struct interpreter *state, uint8_t column) {
    if (column < COLUMN_COUNT)
        state->now.rules[column] = state->initial.rules[column];
}

static bool change_register(struct interpreter *state, uint8_t operation) {
    uint8_t column = register_operand(state);
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set(state, column,
            rule_saved(BASE_CFA, factored_operand(state, operation == DW_CFA_offset_extended_sf)));
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set(state, column,
            rule_value(BASE_CFA, factored_operand(state, operation == DW_CFA_val_offset_sf)));
        return true;
    case DW_CFA_restore_extended:
        restore(state, column);
        return true;
    case DW_CFA_undefined:
        set(state, column, (struct rule){0});
        return true;
    case DW_CFA_same_value:
        set(state, column, rule_value(column, 0));
        return true;
    case DW_CFA_register:
        set(state, column, rule_value(register_operand(state), 0));
        return true;
    case DW_CFA_expression:
        set(state, column, expression_operand(state, RULE_SAVED_EXPRESSION));
        return true;
    case DW_CFA_val_expression:
        set(state, column, expression_operand(state, RULE_VALUE_EXPRESSION));
        return true;
    default:
        return false;
    }
}

static bool advance(struct interpreter *state, uint64_t delta) {
    return !__builtin_mul_overflow(delta, state->rules->code_alignment, &delta) &&
           !__builtin_add_overflow(state->location, delta, &state->location);
}

static bool execute(struct interpreter *state) {
    uint8_t byte = cursor_u8(&state->code), operand = byte & (uint8_t)~PRIMARY_OPERATION;
    uint8_t operation = byte & PRIMARY_OPERATION ?: byte;
    struct rule *cfa = &state->now.cfa;
    switch (operation) {
    case DW_CFA_advance_loc:
        return advance(state, operand);
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        return advance(state, cursor_fixed(&state->code, 1U << (operation - DW_CFA_advance_loc1)));
    case DW_CFA_offset:
        set(state, operand, rule_saved(BASE_CFA, factored_operand(state, false)));
        return true;
    case DW_CFA_restore:
        restore(state, operand);
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        *cfa = rule_value(register_operand(state), 0);
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        state->now.cfa_offset = operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset
                                    ? narrow(state, unsigned_operand(state))
                                    : factored_operand(state, true);
        if (cfa->kind == RULE_VALUE)
            cfa->offset = state->now.cfa_offset;
        return true;
    case DW_CFA_def_cfa_register:
        *cfa = rule_value(register_operand(state), state->now.cfa_offset);
        return true;
    case DW_CFA_def_cfa_expression:
        *cfa = expression_operand(state, RULE_VALUE_EXPRESSION);
        return true;
    case DW_CFA_remember_state:
        if (state->remembered_count == REMEMBERED_MAX)
            return false;
        state->remembered[state->remembered_count++] = state->now;
        return true;
    case DW_CFA_restore_state:
        if (state->remembered_count == 0)
            return false;
        state->now = state->remembered[--state->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        unsigned_operand(state);
        return true;
    case DW_CFA_AARCH64_negate_ra_state: /* every return address is stripped anyway */
    case DW_CFA_nop:
        return true;
    default:
        return change_register(state, operation);
    }
}

static bool run(struct interpreter *state, uint8_t part, size_t size, uint64_t offset) {
    state->part = part;
    state->code = (struct cursor){instructions_of(state->rules, part), size, false};
    while (state->code.left && state->location <= offset)
        if (!execute(state) || state->code.overrun)
            return false;
    return true;
}

/* Copies a rule's expression into the row. */
static bool adopt(const struct unwind_rules *rules, struct rule *rule, struct row *row,
                  size_t *used) {
    if (rule->kind != RULE_VALUE_EXPRESSION && rule->kind != RULE_SAVED_EXPRESSION)
        return true;
    if (rule->size > sizeof row->expressions - *used)
        return false;
    memcpy(row->expressions + *used, instructions_of(rules, rule->base) + rule->offset, rule->size);
    rule->base = 0;
    rule->offset = (int32_t)*used;
    *used += rule->size;
    return true;
}

static bool make_row(const struct unwind_rules *rules, const struct columns *columns,
                     struct row *row) {
    *row = (struct row){.flags = rules->signal_frame ? ROW_SIGNAL : 0,
                        .cfa = columns->cfa,
                        .return_address = columns->rules[rules->return_register]};
    size_t used = 0;
    bool fits = adopt(rules, &row->cfa, row, &used);
    fits &= adopt(rules, &row->return_address, row, &used);
    for (uint8_t column = 0; column < REGISTER_COUNT; column++) {
        struct rule rule = columns->rules[column];
        bool is_clobbered = column == rules->return_register && !rules->signal_frame;
        if (is_clobbered || rule_equal(rule, rule_value(column, 0)))
            continue;
        fits &= adopt(rules, &rule, row, &used);
        row_add(row, column, rule);
    }
    return fits;
}

bool cfi_row_at(const struct unwind_rules *rules, uint64_t offset, struct row *row) {
    struct interpreter state; /* most of it is for remembered rows, and need not be cleared */
    state.rules = rules;
    state.location = state.remembered_count = 0;
    state.now.cfa = (struct rule){0};
    state.now.cfa_offset = 0;
    for (uint8_t column = 0; column < COLUMN_COUNT; column++)
        state.now.rules[column] = rule_value(column, 0);
    state.initial = state.now;
    if (rules->return_register >= COLUMN_COUNT ||
        !run(&state, IN_INITIAL, rules->initial_size, offset))
        return false;
    state.initial = state.now;
    return run(&state, IN_PROGRAM, rules->program_size, offset) && make_row(rules, &state.now, row);
}
