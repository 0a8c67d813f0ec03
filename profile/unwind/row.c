#include "profile/unwind/row.h"

#include "profile/unwind/expression.h"

const struct row row_of_root = {.cfa = {RULE_VALUE, REGISTER_SP, .offset = 0}};

const struct row row_of_entry = {
    .cfa = {RULE_VALUE, REGISTER_SP, .offset = CALL_SIZE},
#if CALL_SIZE
    .return_address = {RULE_SAVED, BASE_CFA, .offset = -WORD},
#else
    .return_address = {RULE_VALUE, REGISTER_LINK, .offset = 0},
#endif
};

/* On AArch64 the record may lie anywhere in the frame. */
const struct row row_of_frame_pointer = {
    .flags = CALL_SIZE ? 0 : ROW_NO_SP,
    .count = 1,
    .cfa = {RULE_VALUE, REGISTER_FP, .offset = FRAME_RECORD_SIZE},
    .return_address = {RULE_SAVED, BASE_CFA, .offset = -WORD},
    .rules = {{RULE_SAVED, BASE_CFA, REGISTER_FP, .offset = -FRAME_RECORD_SIZE}},
};

const struct rule *row_rule(const struct row *row, uint8_t column) {
    for (uint32_t i = 0; i < row->count; i++)
        if (row->rules[i].column == column)
            return &row->rules[i];
    return NULL;
}

bool row_has_frame_record(const struct row *row, int32_t *offset) {
    const struct rule *fp = row_rule(row, REGISTER_FP);
    if (!fp || fp->kind != RULE_SAVED || fp->base != BASE_CFA || fp->offset > 0)
        return false;
    *offset = fp->offset;
    return rule_equal(row->return_address, rule_saved(BASE_CFA, fp->offset + WORD));
}

struct evaluation {
    const struct row *row;
    struct stack_copy *copy;
    const struct frame_state *frame;
    uint64_t cfa;
};

/* What the rule gives, or for a saved register its address. */
static inline enum step locate(const struct evaluation *at, const struct rule *rule,
                               uint64_t *result) {
    if (rule->kind == RULE_VALUE || rule->kind == RULE_SAVED) {
        if (rule->base != BASE_CFA && !frame_knows(at->frame, rule->base))
            return STEP_FAILED;
        *result = (rule->base == BASE_CFA ? at->cfa : at->frame->registers.values[rule->base]) +
                  (uint64_t)rule->offset;
        return STEP_DONE;
    }
    if (rule->kind == RULE_UNDEFINED)
        return STEP_FAILED;
    *result = at->cfa;
    return expression_evaluate(at->row->expressions + rule->offset, rule->size, at->frame, at->copy,
                               result);
}

static inline bool is_saved(const struct rule *rule) {
    return rule->kind == RULE_SAVED || rule->kind == RULE_SAVED_EXPRESSION;
}

static inline enum step evaluate(const struct evaluation *at, const struct rule *rule,
                                 uint64_t *value) {
    enum step step = locate(at, rule, value);
    if (step != STEP_DONE || !is_saved(rule))
        return step;
    return stack_copy_read(at->copy, *value, value) ? STEP_DONE : STEP_UNREADABLE;
}

static inline enum step recover(const struct evaluation *at, const struct rule *rule,
                                uint64_t *value) {
    enum step step = locate(at, rule, value);
    if (step != STEP_DONE || !is_saved(rule))
        return step;
    /* Compilers write no rule for an epilogue's pop, which leaves the slot below the stack. */
    const struct frame_state *frame = at->frame;
    if (frame->interrupted && *value < frame_sp(frame) && rule->column != REGISTER_SP &&
        frame_knows(frame, rule->column)) {
        *value = frame->registers.values[rule->column];
        return STEP_DONE;
    }
    return stack_copy_read(at->copy, *value, value) ? STEP_DONE : STEP_UNREADABLE;
}

enum step row_apply(const struct row *row, struct stack_copy *copy, const struct frame_state *frame,
                    struct frame_state *caller) {
    if (row->return_address.kind == RULE_UNDEFINED) {
        const struct rule *sp = row_rule(row, REGISTER_SP);
        return sp && sp->kind == RULE_UNDEFINED ? STEP_LOST : STEP_ROOT;
    }
    struct evaluation at = {row, copy, frame, 0};
    uint64_t cfa, pc;
    enum step step = evaluate(&at, &row->cfa, &cfa);
    if (step != STEP_DONE)
        return step;
    at.cfa = cfa;
    if ((step = evaluate(&at, &row->return_address, &pc)) != STEP_DONE)
        return step;

    struct registers *registers = &caller->registers;
    *registers = frame->registers;
    registers->pc = pc;
    registers->values[REGISTER_SP] = cfa;
    uint64_t known = frame->registers.known & CALLEE_SAVED & ~REGISTER_BIT(REGISTER_SP);
    known |= row->flags & ROW_NO_SP ? 0 : REGISTER_BIT(REGISTER_SP);
    for (const struct rule *rule = row->rules; rule < row->rules + row->count; rule++) {
        step = recover(&at, rule, &registers->values[rule->column]);
        if (step == STEP_DONE)
            known |= REGISTER_BIT(rule->column);
        else if (rule->column == REGISTER_SP)
            return step;
        else
            known &= ~REGISTER_BIT(rule->column);
    }
    registers->known = known;
    caller->interrupted = row->flags & ROW_SIGNAL;
    return STEP_DONE;
}
