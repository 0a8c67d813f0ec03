/* What this process has mapped at an address. Safe in a signal handler. */
#pragma once

#include "perfmap/files/proc_maps.h"

/* Keeps *mapping if that holds the address already. It gets no path, and maybe no device. False if
 * /proc lists none, or is absent. */
bool pm_own_mapping_at(uintptr_t address, struct process_mapping *mapping);
