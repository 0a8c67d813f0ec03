#include "profile/formats/file_window.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

#define READ_AHEAD ((size_t)64 * 1024)

void file_window_drop(struct file_window *window) {
    g_free(window->bytes);
    *window = (struct file_window){.fd = window->fd};
}

static void fill(struct file_window *window, uint64_t offset, size_t wanted) {
    size_t size = MAX(wanted, READ_AHEAD);
    if (window->capacity < size) {
        g_free(window->bytes);
        window->bytes = g_malloc(size);
        window->capacity = size;
    }
    window->offset = offset;
    window->length = 0;
    while (window->length < wanted && offset <= INT64_MAX - size) {
        ssize_t count = pread(window->fd, window->bytes + window->length, size - window->length,
                              (off_t)(offset + window->length));
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            window->failure = errno;
        if (count <= 0)
            break;
        window->length += (size_t)count;
    }
}

const uint8_t *file_window_peek(struct file_window *window, uint64_t offset, size_t wanted,
                                size_t *available) {
    uint64_t skipped = offset - window->offset;
    if (!window->bytes || skipped > window->length || window->length - skipped < wanted) {
        fill(window, offset, wanted);
        skipped = 0;
    }
    *available = window->length - skipped;
    return window->bytes + skipped;
}

const uint8_t *file_window_get(struct file_window *window, uint64_t offset, size_t size) {
    size_t available;
    const uint8_t *bytes = file_window_peek(window, offset, size, &available);
    return available >= size ? bytes : NULL;
}

bool file_window_copy(struct file_window *window, uint64_t offset, void *target, size_t size) {
    const uint8_t *bytes = file_window_get(window, offset, size);
    if (bytes)
        memcpy(target, bytes, size);
    return bytes;
}

bool file_window_check(const struct file_window *window, GError **error) {
    if (window->failure)
        fail_with(error, ERROR_SYSTEM, "cannot read: %s", g_strerror(window->failure));
    return !window->failure;
}
