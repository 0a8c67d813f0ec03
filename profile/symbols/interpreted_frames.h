/* The function and line that an interpreter's frame was running. */
#pragma once

#include "profile/model/profile.h"
#include "profile/unwind/unwind.h"

#define INTERPRETED_CACHE_BITS 13

/* A cache. Zero it when the profile or the process table has changed. */
struct interpreted_frames {
    struct interpreted_frame {
        const struct recorded_process *process;
        uint64_t function;
        uint64_t position;
        struct time_range holds;
        location_id location;
    } entries[1 << INTERPRETED_CACHE_BITS];
};

/* For a frame with STACK_FRAME_HAS_FUNCTION. If no function was published for its word, the
 * location is "[unknown]", and has the cause. */
location_id locate_interpreted(struct interpreted_frames *cache, struct profile *profile,
                               struct recorded_process *process, uint64_t time,
                               const struct stack_frame *frame);
