/* A row of an unwind table: how to get from the registers at one instruction to the caller's.
 * Native tables, published rules and scanned code all come to this form. */
#pragma once

#include "profile/unwind/frame.h"

#define BASE_CFA UINT8_MAX
#define ROW_EXPRESSIONS_MAX 128

enum rule_kind {
    RULE_UNDEFINED,
    RULE_VALUE, /* base + offset */
    RULE_SAVED, /* the word there */
    RULE_VALUE_EXPRESSION,
    RULE_SAVED_EXPRESSION,
};

struct rule {
    uint8_t kind;   /* enum rule_kind */
    uint8_t base;   /* a register, or BASE_CFA */
    uint8_t column; /* the register that it recovers */
    uint8_t size;   /* of an expression, which lies at `offset` in the row's */
    int32_t offset;
};

enum row_flag {
    ROW_SIGNAL = 1 << 0,    /* the caller has made no call, but was interrupted */
    ROW_NO_SP = 1 << 1,     /* the CFA is only a lower bound of the caller's stack pointer */
    ROW_PUBLISHED = 1 << 2, /* by a JIT */
    /* It has yet to save the frame pointer in its caller's frame, as V8's shared prologue does. */
    ROW_MAKES_CALLERS_RECORD = 1 << 3,
};

/* Without padding, and zero where unused, so that equal rows have equal bytes. */
struct row {
    uint32_t flags; /* enum row_flag bits */
    uint32_t count;
    struct rule cfa;
    struct rule return_address;
    struct rule rules[REGISTER_COUNT]; /* of the registers that the frame has changed */
    uint8_t expressions[ROW_EXPRESSIONS_MAX];
};

static inline struct rule rule_value(uint8_t base, int32_t offset) {
    return (struct rule){RULE_VALUE, base, .offset = offset};
}

static inline struct rule rule_saved(uint8_t base, int32_t offset) {
    return (struct rule){RULE_SAVED, base, .offset = offset};
}

static inline bool rule_equal(struct rule a, struct rule b) {
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

/* Call it once for a column at most. */
static inline void row_add(struct row *row, uint8_t column, struct rule rule) {
    rule.column = column;
    row->rules[row->count++] = rule;
}

/* NULL if the register is unchanged. */
const struct rule *row_rule(const struct row *row, uint8_t column);

/* A thread's outermost frame; a function that has just been called; one with a frame pointer. */
extern const struct row row_of_root, row_of_entry, row_of_frame_pointer;

/* Whether the frame has saved the frame pointer next to its return address, and if so where that
 * record lies from the CFA. */
bool row_has_frame_record(const struct row *row, int32_t *offset);

enum step {
    STEP_DONE,
    STEP_ROOT,
    STEP_LOST,       /* the row says that the caller cannot be found */
    STEP_UNREADABLE, /* it needs a word that the copy lacks, and notes which */
    STEP_FAILED,
};

/* Does not judge the result. */
enum step row_apply(const struct row *row, struct stack_copy *copy, const struct frame_state *frame,
                    struct frame_state *caller);
