/* The ring buffer through which the kernel hands over the perf events of one processor. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct perf_buffer {
    struct perf_event_mmap_page *control; /* NULL while not mapped */
    size_t size;
};

/* `size` is a power of two, of at least a page. False with errno set. */
bool perf_buffer_map(struct perf_buffer *buffer, int event_fd, size_t size);
void perf_buffer_unmap(struct perf_buffer *buffer);

/* The oldest record, or NULL. One that goes round the buffer's end is copied to `joined`. */
const uint8_t *perf_buffer_peek(const struct perf_buffer *buffer, uint8_t *joined);
/* Gives that record's room back to the kernel. */
void perf_buffer_pop(struct perf_buffer *buffer, const uint8_t *record);
