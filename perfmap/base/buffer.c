#include "perfmap/base/buffer.h"

#include <stdlib.h>

enum {
    SMALLEST = 256,
    LARGEST_KEPT = 256 << 10
};

bool pm_buffer_grow(struct buffer *buffer, size_t more) {
    size_t capacity = larger(SMALLEST, larger(2 * buffer->capacity, buffer->size + more + 1));
    uint8_t *bytes = buffer->failed || more > PTRDIFF_MAX ? NULL : realloc(buffer->bytes, capacity);
    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void pm_buffer_free(struct buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

void pm_buffer_reset(struct buffer *buffer) {
    if (buffer->capacity > LARGEST_KEPT)
        pm_buffer_free(buffer);
    buffer->size = 0;
    buffer->failed = false;
}

void pm_buffer_remove(struct buffer *buffer, void *item, size_t size) {
    buffer->size -= size;
    memmove(item, (uint8_t *)item + size, (size_t)(buffer->bytes + buffer->size - (uint8_t *)item));
}

void pm_buffer_uleb(struct buffer *buffer, uint64_t value) {
    for (; value > 0x7f; value >>= 7)
        buffer_u8(buffer, (uint8_t)(value | 0x80));
    buffer_u8(buffer, (uint8_t)value);
}

void pm_buffer_sleb(struct buffer *buffer, int64_t value) {
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        buffer_u8(buffer, (uint8_t)(value | 0x80));
    buffer_u8(buffer, (uint8_t)(value & 0x7f));
}
