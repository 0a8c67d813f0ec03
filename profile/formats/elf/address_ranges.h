/* Finds the innermost of nested ranges. Debug information has millions, so they are small: an
 * address counts from the start of the file's code. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define NO_RANGE UINT32_MAX

struct address_range {
    uint32_t start;
    uint32_t end;
    uint32_t owner; /* of two with one start, the higher owner is the inner */
    uint32_t enclosing;
};

/* Leaves out what is empty, out of reach, or at or before the base, where linkers put the code that
 * they discard. */
void address_ranges_add(GArray *ranges, uint64_t base, uint64_t start, uint64_t end,
                        uint32_t owner);

struct address_ranges {
    struct address_range *sorted; /* for g_free */
    uint32_t count;
};

/* Takes the array over. */
struct address_ranges address_ranges_sort(GArray *ranges);

/* The owner, or NO_RANGE. */
uint32_t address_ranges_find(const struct address_ranges *ranges, uint32_t address);

/* Of sorted elements that begin with an address: the last at or before this one, or NO_RANGE. */
uint32_t last_at_or_before(const void *sorted, uint32_t count, size_t size, uint32_t address);

/* Frees the array, and returns its elements without the room to grow, for g_free. */
void *shrink_to_fit(GArray *array, uint32_t *count);
