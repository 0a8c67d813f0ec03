/* What is known of one frame while a stack is unwound, and the memory that may be read for it. */
#pragma once

#include <string.h>

#include "profile/unwind/machine.h"

struct frame_state {
    /* Where the stack pointer is not known, its value is a lower bound. */
    struct registers registers;
    bool interrupted; /* by the sample or a signal, so its pc is no return address */
};

static inline bool frame_knows(const struct frame_state *frame, uint64_t number) {
    return number < REGISTER_COUNT && frame->registers.known & REGISTER_BIT(number);
}

static inline uint64_t frame_sp(const struct frame_state *frame) {
    return frame->registers.values[REGISTER_SP];
}

static inline uint64_t frame_fp(const struct frame_state *frame) {
    return frame->registers.values[REGISTER_FP];
}

struct stack_copy {
    const uint8_t *bytes;
    uint64_t start;
    uint64_t size;
    uint64_t missed; /* the address of the last read that failed */
};

static inline bool stack_copy_read(struct stack_copy *copy, uint64_t address, uint64_t *word) {
    if (copy->size < sizeof *word || address - copy->start > copy->size - sizeof *word) {
        copy->missed = address;
        return false;
    }
    memcpy(word, copy->bytes + (address - copy->start), sizeof *word);
    return true;
}
