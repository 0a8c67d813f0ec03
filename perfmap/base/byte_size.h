/* Sizes as users write them, in the library's variables and in our programs' options. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A number above 0, and then K, M or G or nothing. */
static inline bool parse_byte_size(const char *text, uint64_t *bytes) {
    static const char units[] = "KMG";
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((uint8_t)*end)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (!isdigit((uint8_t)text[0]) || end[unit != NULL] || !number ||
        number > UINT64_MAX >> 1 >> shift)
        return false;
    *bytes = number << shift;
    return true;
}
