/* Growing bytes. A failed allocation sticks, so a writer checks once, at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "perfmap/base/name_text.h"

#define SCOPED_BUFFER __attribute__((cleanup(pm_buffer_free))) struct buffer

struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    bool failed;
};

/* For a buffer that holds an array of `type`. */
#define BUFFER_EACH(type, name, buffer)                                                 \
    for (type *name = (type *)(buffer)->bytes; /* NOLINT(bugprone-macro-parentheses) */ \
         (size_t)((const uint8_t *)(name) - (buffer)->bytes) < (buffer)->size; (name)++)

bool pm_buffer_grow(struct buffer *buffer, size_t more);
void pm_buffer_free(struct buffer *buffer);
/* Empties it, and frees the memory if one large batch has grown it. */
void pm_buffer_reset(struct buffer *buffer);
/* Takes out the `size` bytes at `item`, and closes the gap. */
void pm_buffer_remove(struct buffer *buffer, void *item, size_t size);
void pm_buffer_uleb(struct buffer *buffer, uint64_t value);
void pm_buffer_sleb(struct buffer *buffer, int64_t value);

static inline uint64_t align_down(uint64_t value, uint64_t alignment) {
    return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
    return align_down(value + alignment - 1, alignment);
}

static inline uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Returns where up to `size` more bytes may be written, or NULL. The caller then moves `size`. */
static inline uint8_t *buffer_room(struct buffer *buffer, size_t size) {
    if (buffer->capacity - buffer->size <= size && !pm_buffer_grow(buffer, size))
        return NULL;
    return buffer->bytes + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    uint8_t *room = size ? buffer_room(buffer, size) : NULL;
    if (room) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_zeros(struct buffer *buffer, size_t size) {
    uint8_t *room = buffer_room(buffer, size);
    if (room) {
        memset(room, 0, size);
        buffer->size += size;
    }
}

static inline void buffer_u8(struct buffer *buffer, uint8_t value) {
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_u16(struct buffer *buffer, uint16_t value) {
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_u32(struct buffer *buffer, uint32_t value) {
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_u64(struct buffer *buffer, uint64_t value) {
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_string(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text) + 1);
}

/* Adds a raw name, escaped, and a NUL. */
static inline void buffer_name(struct buffer *buffer, const char *name, size_t length) {
    char *room = (char *)buffer_room(buffer, NAME_TEXT_MAX(length) + 1);
    if (room) {
        char *end = pm_name_text(room, name, length);
        *end++ = '\0';
        buffer->size += (size_t)(end - room);
    }
}

/* Adds zeros until what was written since `start` is a multiple of 8 bytes. */
static inline void buffer_pad(struct buffer *buffer, size_t start) {
    uint8_t *room = buffer_room(buffer, 8);
    if (room) {
        memset(room, 0, 8);
        buffer->size = start + align_up(buffer->size - start, 8);
    }
}

static inline void buffer_patch(struct buffer *buffer, size_t at, const void *bytes, size_t size) {
    if (!buffer->failed && buffer->bytes)
        memcpy(buffer->bytes + at, bytes, size);
}

static inline void buffer_patch_u32(struct buffer *buffer, size_t at, size_t value) {
    uint32_t word = (uint32_t)value;
    buffer_patch(buffer, at, &word, sizeof word);
}
