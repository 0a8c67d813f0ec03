/* How a stack ends: at its thread's root, or for a cause that has its own remedy. */
#pragma once

#include <stdbool.h>

enum stack_end {
    STACK_WHOLE,
    STACK_UNCHECKED, /* the recording has the kernel's chains alone */

    STACK_NO_TABLE,
    STACK_NO_FILE,
    STACK_NO_RULES,
    STACK_NO_AGENT,
    STACK_CALLER_LOST,
    STACK_BAD_RULES,
    STACK_SWITCHED,
    STACK_NOT_MAPPED,
    STACK_TOO_DEEP,
    STACK_CHAIN_CUT,
    STACK_NOT_COPIED,
    STACK_32_BIT,
    STACK_NOT_TAKEN,

    STACK_END_COUNT,
};

static inline bool stack_is_incomplete(enum stack_end end) {
    return end > STACK_UNCHECKED;
}

/* For an incomplete stack. The text goes on from "12 stacks are incomplete: ". */
const char *stack_end_text(enum stack_end end);
/* NULL where the user can do nothing. */
const char *stack_end_remedy(enum stack_end end, bool under_record);
