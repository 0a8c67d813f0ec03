/* The buffer through which the kernel hands over the records of one processor. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
    struct perf_event_mmap_page *control; /* NULL while not mapped */
    const uint8_t *data;
    size_t size;
    uint64_t head;
    uint64_t tail;
};

/* `size` is a power of two, of at least a page. False with errno set. */
bool ring_map(struct ring *ring, int event_fd, size_t size);
void ring_unmap(struct ring *ring);

/* Fixes the records that ring_next will give: those written so far. */
void ring_look(struct ring *ring);

/* The next record, which lasts until the next call; or NULL, after which the kernel has the room
 * back. One that wraps around the end is put together in `scratch`, of UINT16_MAX bytes. */
const uint8_t *ring_next(struct ring *ring, uint8_t *scratch);
