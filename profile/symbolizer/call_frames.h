/* Whether an x86-64 function has built its frame at an instruction. Where it has not, the return
 * address is at the stack pointer plus *return_offset. */
#pragma once

#include <stdint.h>

enum frame_state {
    FRAME_STATE_UNKNOWN,
    FRAME_STATE_BUILT,
    FRAME_STATE_MISSING,
};

struct call_frames;

/* Reads .eh_frame. NULL if there is none. The descriptor stays the caller's. */
struct call_frames *call_frames_read(int fd);
void call_frames_free(struct call_frames *frames);

/* `frames` may be NULL. */
enum frame_state call_frames_state(struct call_frames *frames, uint64_t address,
                                   uint64_t *return_offset);

/* Judges by the instruction at a file offset: the usual prologue, or a return. */
enum frame_state frame_state_from_code(int fd, uint64_t offset, uint64_t *return_offset);
