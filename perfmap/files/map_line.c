#include "perfmap/files/map_line.h"

#include <string.h>

typedef int8_t bytes16 __attribute__((vector_size(16)));
typedef uint64_t words2 __attribute__((vector_size(16)));

/* Adds the digits and a space, but stores 16 bytes. */
static inline char *add_hex(char *out, uint64_t value) {
    unsigned digits = (unsigned)(67 - __builtin_clzll(value | 1)) / 4;
    words2 low = {__builtin_bswap64(value << (64 - 4 * digits))};
    bytes16 nibbles = __builtin_shufflevector((bytes16)(low >> 4), (bytes16)low, 0, 16, 1, 17, 2,
                                              18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23) &
                      15;
    bytes16 text = nibbles + '0' + ((nibbles > 9) & ('a' - '0' - 10));
    memcpy(out, &text, sizeof text);
    out[digits] = ' ';
    return out + digits + 1;
}

char *pm_map_line(char *out, uint64_t start, uint64_t size, const char *name, size_t name_length) {
    char *text = add_hex(add_hex(out, start), size);
    char *end = pm_name_text(text, name, name_length);
    while (end < text + MAP_NAME_MIN)
        *end++ = ' ';
    *end++ = '\n';
    return end;
}

size_t pm_map_line_numbers(char out[MAP_NUMBERS_MAX], uint64_t start, uint64_t size) {
    return (size_t)(add_hex(add_hex(out, start), size) - out);
}

void pm_map_line_void(char *numbers, size_t length) {
    for (size_t i = 0; i < length; i++)
        numbers[i] = numbers[i] == ' ' ? ' ' : '0';
    /* After a line of size 0, samply loses the next line's name. */
    numbers[length - 2] = '1';
}
