/* Reads from .eh_frame whether an x86-64 function has built its frame at an instruction. */
#pragma once

#include <stdint.h>

struct frame_rule {
    enum frame_state {
        FRAME_UNKNOWN,
        FRAME_BUILT,
        FRAME_NOT_BUILT,
    } state;
    uint64_t
        return_offset; /* where it is not built: from the stack pointer to the return address */
};

/* Takes the descriptor over, which may be -1. NULL if the file has no such table. */
struct call_frames *call_frames_read(int fd);
void call_frames_free(struct call_frames *frames);

/* `frames` may be NULL. */
struct frame_rule call_frames_rule(struct call_frames *frames, uint64_t address);
