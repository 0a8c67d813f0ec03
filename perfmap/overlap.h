/* For an agent that publishes late, and must know whether a live name is now wrong. */
#pragma once

#include <stdbool.h>
#include <stubscope/perfmap.h>

/* Whether publishing that range, which is not empty, would retire anything. */
bool pm_overlaps_symbol(struct perfmap *map, const void *code, size_t size);
bool pm_overlaps_function(struct perfmap *map, uint64_t id, uint32_t id_count);
