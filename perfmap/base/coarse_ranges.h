/* A set of address ranges with a fixed capacity. When it is full, the two closest ranges merge. */
#pragma once

#include "perfmap/base/buffer.h"

enum {
    COARSE_RANGES_MAX = 32
};

struct address_range {
    uintptr_t start, end;
};

struct coarse_ranges {
    size_t count;
    struct address_range all[COARSE_RANGES_MAX + 1]; /* ascending and apart */
};

void pm_coarse_ranges_add(struct coarse_ranges *set, uintptr_t start, uintptr_t end);

static inline bool coarse_ranges_overlap(const struct coarse_ranges *set, uintptr_t start,
                                         uintptr_t end) {
    for (size_t i = 0; i < set->count && set->all[i].start < end; i++)
        if (start < set->all[i].end)
            return true;
    return false;
}
