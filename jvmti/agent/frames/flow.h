/* Follows code from its entries, and finds the state of its frame at each instruction. */
#pragma once

#include "jvmti/agent/frames/state.h"
#include "perfmap/base/vector.h"

struct flow {
    const uint8_t *code;
    uint32_t size;
    /* It may call parts of itself, or compute a jump into the code that follows. Other stubs may
     * have stale bytes there. */
    bool is_intrinsic;
    /* Private. */
    uint16_t *marks; /* one for each byte */
    VECTOR(struct state) states;
    VECTOR(uint32_t) pending;
    uint32_t cursor; /* nothing tentative waits before this */
    uint64_t budget;
    bool failed;
};

void flow_open(struct flow *flow, const void *code, size_t size);
void flow_close(struct flow *flow);

/* Follows the code up to its calls. An offset outside the code is ignored. */
void flow_enter(struct flow *flow, uint32_t offset, struct state state);

/* Goes on behind the calls. Code in the range that nothing jumps to, such as a catch block or a
 * switch's case, is entered with the state `assumed`, unless that is NULL. */
void flow_complete(struct flow *flow, uint32_t start, uint32_t end, const struct state *assumed);

/* Gives the state to all that is unreached from `start` on, without reading it. */
void flow_fill(struct flow *flow, uint32_t start, struct state state);

/* The state at `offset`, or NULL if it is unknown, and in `end` how far it holds. If the code
 * contradicts itself or an assumption anywhere, all of it is unknown. */
const struct state *flow_state_at(const struct flow *flow, uint32_t offset, uint32_t *end);
