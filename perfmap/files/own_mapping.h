/* What this process has mapped at an address. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct own_mapping {
    uintptr_t start, end;
    uint64_t offset; /* of `start` in its file; 0 if anonymous */
    bool writable, executable;
};

/* Keeps *mapping if that holds the address already. False if /proc lists none, or is absent. */
bool pm_own_mapping_at(uintptr_t address, struct own_mapping *mapping);
