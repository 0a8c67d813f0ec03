#include "profile/formats/elf/address_sort.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define DIGIT_BITS 11
#define DIGIT_MASK ((1U << DIGIT_BITS) - 1)

/* A radix sort, which passes over the digits that all addresses share. */
void sort_by_address(GArray *array) {
    size_t width = g_array_get_element_size(array) / sizeof(uint64_t), words = array->len * width;
    uint64_t *home = (uint64_t *)array->data, differing = 0;
    bool is_sorted = true;
    for (size_t i = width; i < words; i += width) {
        differing |= home[i] ^ home[0];
        is_sorted &= home[i - width] <= home[i];
    }
    if (is_sorted)
        return;
    g_autofree uint64_t *spare = g_new(uint64_t, words);
    uint64_t *from = home;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!(differing >> shift & DIGIT_MASK))
            continue;
        size_t places[DIGIT_MASK + 2] = {0};
        for (size_t i = 0; i < words; i += width)
            places[(from[i] >> shift & DIGIT_MASK) + 1] += width;
        for (size_t digit = 1; digit <= DIGIT_MASK; digit++)
            places[digit] += places[digit - 1];
        uint64_t *to = from == home ? spare : home;
        for (size_t i = 0; i < words; i += width) {
            size_t *place = &places[from[i] >> shift & DIGIT_MASK];
            memcpy(to + *place, from + i, width * sizeof *to);
            *place += width;
        }
        from = to;
    }
    memmove(home, from, words * sizeof *home);
}
