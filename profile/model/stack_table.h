/* Interned stacks: each is a shorter stack with one more item on top, such as a location. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Ids count up in the order of first use, so a stack's id is above its caller's. */
typedef uint32_t stack_id;
#define EMPTY_STACK ((stack_id)0)

struct stack {
    stack_id caller;
    uint32_t top;
};

/* Most stacks directly follow their callers, and are found there. The others are in an
 * open-addressed hash table, which is at most half full. EMPTY_STACK marks a free slot. */
struct stack_table {
    GArray *stacks; /* of struct stack, by id */
    stack_id *slots;
    unsigned slot_bits;
    uint32_t slots_used;
};

void stack_table_init(struct stack_table *table);
void stack_table_clear(struct stack_table *table);

stack_id stack_table_push(struct stack_table *table, stack_id caller, uint32_t top);

static inline const struct stack *stack_table_at(const struct stack_table *table, stack_id stack) {
    return &g_array_index(table->stacks, struct stack, stack);
}
