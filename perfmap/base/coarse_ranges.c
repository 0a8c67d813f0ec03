#include "perfmap/base/coarse_ranges.h"

static uintptr_t gap_behind(const struct address_range *range) {
    return range[1].start - smaller(range[1].start, range->end);
}

void pm_coarse_ranges_add(struct coarse_ranges *set, uintptr_t start, uintptr_t end) {
    struct address_range *all = set->all;
    size_t at = set->count++;
    for (; at > 0 && all[at - 1].start > start; at--)
        all[at] = all[at - 1];
    all[at] = (struct address_range){start, end};

    while (set->count > 1) {
        size_t narrowest = 0;
        for (size_t i = 1; i + 1 < set->count; i++)
            if (gap_behind(&all[i]) < gap_behind(&all[narrowest]))
                narrowest = i;
        if (gap_behind(&all[narrowest]) && set->count <= COARSE_RANGES_MAX)
            return;
        all[narrowest].end = larger(all[narrowest].end, all[narrowest + 1].end);
        memmove(&all[narrowest + 1], &all[narrowest + 2],
                (--set->count - narrowest - 1) * sizeof *all);
    }
}
