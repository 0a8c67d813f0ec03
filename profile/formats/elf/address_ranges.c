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

static uint32_t climb_to(const GArray *ranges, uint32_t index, uint32_t address) {
    while (index != NO_RANGE && g_array_index(ranges, struct address_range, index).end <= address)
        index = g_array_index(ranges, struct address_range, index).enclosing;
    return index;
}

void address_ranges_sort(GArray *ranges) {
    g_array_sort(ranges, by_start_then_owner);
    for (uint32_t i = 1; i < ranges->len; i++) {
        struct address_range *range = &g_array_index(ranges, struct address_range, i);
        range->enclosing = climb_to(ranges, i - 1, range->start);
    }
}

uint32_t address_ranges_find(const GArray *ranges, uint32_t address) {
    uint32_t index = climb_to(ranges, last_at_or_before(ranges, address), address);
    return index == NO_RANGE ? NO_RANGE : g_array_index(ranges, struct address_range, index).owner;
}

uint32_t last_at_or_before(const GArray *sorted, uint32_t address) {
    size_t size = g_array_get_element_size((GArray *)sorted);
    uint32_t behind = 0;
    for (uint32_t end = sorted->len; behind < end;) {
        uint32_t middle = behind + (end - behind) / 2;
        if (*(const uint32_t *)(sorted->data + middle * size) <= address)
            behind = middle + 1;
        else
            end = middle;
    }
    return behind - 1;
}
