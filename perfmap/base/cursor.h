/* Takes fields from untrusted bytes. Past the end it gives zeros, and remembers that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

/* Returns the start of the items that it stepped over, or NULL. */
static inline const uint8_t *cursor_skip(struct cursor *cursor, uint64_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > cursor->left) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *start = cursor->at;
    cursor->at = total ? start + total : start;
    cursor->left -= total;
    return start;
}

static inline void cursor_copy(struct cursor *cursor, void *field, size_t size) {
    const uint8_t *bytes = cursor_skip(cursor, 1, size);
    if (bytes)
        memcpy(field, bytes, size);
    else
        memset(field, 0, size);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    uint32_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    uint64_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

/* A string that ends within a field of `size` bytes; "" if it does not. */
static inline const char *cursor_string(struct cursor *cursor, size_t size) {
    const uint8_t *bytes = cursor_skip(cursor, 1, size);
    if (bytes && memchr(bytes, '\0', size))
        return (const char *)bytes;
    cursor->overrun = true;
    return "";
}
