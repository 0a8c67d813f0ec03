#include "profile/model/stack_table.h"

#include <stdbool.h>

#include "base/hash.h"

#define FIRST_SLOT_BITS 10

void stack_table_init(struct stack_table *table) {
    *table = (struct stack_table){
        .stacks = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct stack)), 1),
        .slots = g_new0(stack_id, (size_t)1 << FIRST_SLOT_BITS),
        .slot_bits = FIRST_SLOT_BITS,
    };
}

void stack_table_clear(struct stack_table *table) {
    g_array_unref(table->stacks);
    g_free(table->slots);
}

/* The slot that holds this stack, or the free one where it belongs. For a stack that is known to
 * be new, that spares a cache miss at each slot on the way. */
static stack_id *find_slot(const struct stack_table *table, struct stack wanted, bool is_new) {
    uint64_t hash = ((uint64_t)wanted.caller << 32 | wanted.top) * GOLDEN_RATIO;
    size_t mask = ((size_t)1 << table->slot_bits) - 1;
    for (size_t i = hash_slot(hash ^ hash >> 32, table->slot_bits);; i = (i + 1) & mask) {
        stack_id *slot = &table->slots[i];
        const struct stack *stack = stack_table_at(table, *slot);
        if (*slot == EMPTY_STACK ||
            (!is_new && stack->caller == wanted.caller && stack->top == wanted.top))
            return slot;
    }
}

static void grow_slots(struct stack_table *table) {
    g_free(table->slots);
    table->slots = g_new0(stack_id, (size_t)1 << ++table->slot_bits);
    for (stack_id id = 1; id < table->stacks->len; id++)
        if (stack_table_at(table, id)->caller != id - 1)
            *find_slot(table, *stack_table_at(table, id), true) = id;
}

stack_id stack_table_push(struct stack_table *table, stack_id caller, uint32_t top) {
    struct stack stack = {caller, top};
    stack_id id = table->stacks->len;
    if (caller + 1 < id) {
        const struct stack *next = stack_table_at(table, caller + 1);
        if (next->caller == caller && next->top == top)
            return caller + 1;
        stack_id *slot = find_slot(table, stack, false);
        if (*slot != EMPTY_STACK)
            return *slot;
        *slot = id;
        table->slots_used++;
    }
    g_array_append_val(table->stacks, stack);
    if (table->slots_used >> (table->slot_bits - 1))
        grow_slots(table);
    return id;
}
