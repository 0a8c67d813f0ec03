#include "profile/formats/elf/address_ranges.h"

/* Linkers write 0 or 1 for an address that they have discarded. */
#define DISCARDED_MAX 1

void address_ranges_add(GArray *ranges, uint64_t base, uint64_t start, uint64_t end,
                        uint32_t owner) {
    if (start <= base + DISCARDED_MAX || start >= end || end - base > UINT32_MAX)
        return;
    struct address_range range = {(uint32_t)(start - base), (uint32_t)(end - base), owner,
                                  NO_RANGE};
    g_array_append_val(ranges, range);
}

static int by_start_then_owner(gconstpointer left, gconstpointer right) {
    const struct address_range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->owner > b->owner) - (a->owner < b->owner);
}

static uint32_t climb_to(const struct address_range *sorted, uint32_t index, uint32_t address) {
    while (index != NO_RANGE && sorted[index].end <= address)
        index = sorted[index].enclosing;
    return index;
}

struct address_ranges address_ranges_sort(GArray *ranges) {
    g_array_sort(ranges, by_start_then_owner);
    uint32_t count;
    struct address_range *sorted = shrink_to_fit(ranges, &count);
    for (uint32_t i = 1; i < count; i++)
        sorted[i].enclosing = climb_to(sorted, i - 1, sorted[i].start);
    return (struct address_ranges){sorted, count};
}

uint32_t address_ranges_find(const struct address_ranges *ranges, uint32_t address) {
    const struct address_range *sorted = ranges->sorted;
    uint32_t last = last_at_or_before(sorted, ranges->count, sizeof *sorted, address);
    uint32_t index = climb_to(sorted, last, address);
    return index == NO_RANGE ? NO_RANGE : sorted[index].owner;
}

uint32_t last_at_or_before(const void *sorted, uint32_t count, size_t size, uint32_t address) {
    uint32_t behind = 0;
    for (uint32_t end = count; behind < end;) {
        uint32_t middle = behind + (end - behind) / 2;
        if (*(const uint32_t *)((const char *)sorted + middle * size) <= address)
            behind = middle + 1;
        else
            end = middle;
    }
    return behind - 1;
}

void *shrink_to_fit(GArray *array, uint32_t *count) {
    *count = array->len;
    void *elements = g_memdup2(array->data, (gsize)array->len * g_array_get_element_size(array));
    g_array_unref(array);
    return elements;
}
