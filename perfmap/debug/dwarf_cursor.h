/* Takes DWARF's numbers from untrusted bytes. */
#pragma once

#include "perfmap/base/cursor.h"

/* The next `size` bytes, as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size) {
    const uint8_t *start = cursor->at;
    size_t taken = cursor_skip(cursor, size, 1) ? size : 0;
    return (struct cursor){start, taken, cursor->overrun};
}

static inline const char *cursor_text(struct cursor *cursor) {
    return cursor_string(cursor,
                         cursor->left ? strnlen((const char *)cursor->at, cursor->left) + 1 : 1);
}

/* `size` is 8 at most. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    cursor_copy(cursor, &value, size);
    return value;
}

static inline uint64_t cursor_signed(struct cursor *cursor, size_t size) {
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (cursor_fixed(cursor, size) ^ sign) - sign;
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_fixed(cursor, 1);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 && shift < 57 ? value | ~0ULL << (shift + 7) : value;
    }
    cursor->overrun = true;
    return 0;
}

/* The number of a pointer in a DW_EH_PE encoding, without its base. */
static inline uint64_t cursor_encoded(struct cursor *cursor, uint8_t encoding) {
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    bool is_signed = encoding & 8, is_leb = (encoding & 7) == 1;
    size_t size = sizes[encoding & 7];
    if (is_leb)
        return cursor_leb(cursor, is_signed);
    cursor->overrun |= !size;
    return size && is_signed ? cursor_signed(cursor, size) : cursor_fixed(cursor, size);
}
