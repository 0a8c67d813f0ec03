/* Turns the states of a frame into the steps that libperfmap takes. */
#pragma once

#include "jvmti/agent/frames/flow.h"

/* The step for each of these, at offset 0. */
struct frame_rules {
    struct perfmap_frame_step address, return_address, fp, sp;
    struct perfmap_frame_step indirect; /* if the frame address is; otherwise all zero */
};

struct steps {
    VECTOR(struct perfmap_frame_step) list;
    struct frame_rules latest;
    bool failed;
};

/* Empties the list, and keeps its memory. */
void steps_begin(struct steps *steps);

/* Describes the code from `start` up to `end`. Ranges must ascend. Returns whether the caller is
 * known anywhere in it. */
bool steps_add_flow(struct steps *steps, const struct flow *flow, uint32_t start, uint32_t end);

/* From `offset` on, the frame is in this state; NULL for unknown. */
void steps_add_state(struct steps *steps, uint32_t offset, const struct state *state);
void steps_add_rules(struct steps *steps, uint32_t offset, struct frame_rules rules);

/* The details point into `steps`, until they begin again. */
void steps_attach(const struct steps *steps, struct perfmap_details *details);
