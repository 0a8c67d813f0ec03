#include "jvmti/agent/callback_gate.h"

#include <stdatomic.h>
#include <unistd.h>

#include "perfmap/base/clock.h"

#define PATIENCE_NS 10000000000ULL
#define PAUSE_US 500

static atomic_bool is_open;
static atomic_uint inside;

void callback_gate_open(void) {
    is_open = true;
}

bool callback_gate_close(void) {
    is_open = false;
    for (uint64_t deadline = monotonic_ns() + PATIENCE_NS; inside > 0; usleep(PAUSE_US))
        if (monotonic_ns() > deadline)
            return false;
    return true;
}

bool callback_gate_enter(void) {
    inside++;
    if (is_open)
        return true;
    inside--;
    return false;
}

void callback_gate_leave(const bool *entered) {
    if (*entered)
        inside--;
}
