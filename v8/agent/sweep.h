/* V8 reports no removal. New code at an address ends the old, but the pages of an ended worker, and
 * those that a collection frees, may never be used again. */
#pragma once

#include <stdbool.h>
#include <stubscope/perfmap.h>

/* Notes what was just published there. Now and then, retires all that lies in unmapped pages.
 * Calls must not overlap. */
void sweep_track(struct perfmap *map, uintptr_t address, bool is_function);
