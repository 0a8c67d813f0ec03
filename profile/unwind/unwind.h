/* Turns a sample into the addresses of its frames. It knows no names. */
#pragma once

#include "profile/process/recorded_process.h"
#include "profile/sampling/events.h"

#define CALL_STACK_MAX (SAMPLE_MAX_DEPTH + STACK_TOP_SIZE / sizeof(uint64_t))

/* Each address lies inside the instruction that runs or calls: a return address follows its call,
 * which may be its function's last instruction, so it is given less one. */
struct call_stack {
    size_t depth;
    size_t kernel_depth;                /* how many of the first addresses are the kernel's */
    uint64_t addresses[CALL_STACK_MAX]; /* the innermost first */
};

/* `process` is the sample's, or NULL if that is unknown. */
void unwind(const struct sample *sample, struct recorded_process *process,
            struct call_stack *stack);
