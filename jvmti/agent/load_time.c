#include "jvmti/agent/load_time.h"

#include <stdatomic.h>

/* A collision in this table only makes a load be backdated less. */
#define GRANULE_SHIFT 10
#define SLOTS 8192

static _Atomic uint64_t freed_at[SLOTS];
static uint64_t began;

void load_time_begin(uint64_t now) {
    began = now;
}

uint64_t load_time_began(void) {
    return began;
}

void load_time_record_free(struct span code, uint64_t now) {
    for (uintptr_t i = code.start >> GRANULE_SHIFT; i << GRANULE_SHIFT < code.end; i++)
        freed_at[i % SLOTS] = now;
}

static uint64_t earlier_by(uint64_t now, uint64_t interval) {
    return now > began + interval ? now - interval : began;
}

uint64_t load_time_estimate(struct span code, uint64_t now) {
    uint64_t time = earlier_by(now, BACKDATE_MOST_NS);
    for (uintptr_t i = code.start >> GRANULE_SHIFT; i << GRANULE_SHIFT < code.end; i++) {
        uint64_t freed = freed_at[i % SLOTS];
        time = freed > time ? freed : time;
    }
    uint64_t latest = earlier_by(now, BACKDATE_LEAST_NS);
    return time < latest ? time : latest;
}
