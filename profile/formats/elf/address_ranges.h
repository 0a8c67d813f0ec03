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
void address_ranges_sort(GArray *ranges);

/* The owner, or NO_RANGE. */
uint32_t address_ranges_find(const GArray *ranges, uint32_t address);

/* For a sorted array whose elements begin with an address: the last at or before this one, or
 * NO_RANGE. */
uint32_t last_at_or_before(const GArray *sorted, uint32_t address);
