/* Buffered reads from a file that its writer may extend, cut or rewrite at any moment. Nothing is
 * mapped, since a mapping of a file that shrinks ends in SIGBUS. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Set `fd` and leave the rest zero. The descriptor stays the caller's. */
struct file_window {
    int fd;
    int failure; /* the errno of a read that failed, or 0 */
    uint64_t offset;
    size_t length;
    size_t capacity;
    uint8_t *bytes;
};

/* Frees the buffer. Later reads see the file as it is then. */
void file_window_drop(struct file_window *window);

/* The bytes at an offset, valid until the next call. *available is at least `wanted`, unless the
 * file ends first or cannot be read. */
const uint8_t *file_window_peek(struct file_window *window, uint64_t offset, size_t wanted,
                                size_t *available);

/* The same, but NULL unless all are there. */
const uint8_t *file_window_get(struct file_window *window, uint64_t offset, size_t size);
bool file_window_copy(struct file_window *window, uint64_t offset, void *target, size_t size);

/* False, with an error, if a read has failed. */
bool file_window_check(const struct file_window *window, GError **error);
