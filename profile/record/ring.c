#include "profile/record/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int event_fd, size_t size) {
    size_t page = (size_t)getpagesize();
    uint8_t *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, event_fd, 0);
    if (base == MAP_FAILED)
        return false;
    *ring = (struct ring){
        .control = (struct perf_event_mmap_page *)base, .data = base + page, .size = size};
    return true;
}

void ring_unmap(struct ring *ring) {
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    ring->control = NULL;
}

void ring_look(struct ring *ring) {
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

const uint8_t *ring_next(struct ring *ring, uint8_t *scratch) {
    if (ring->tail == ring->head) {
        __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
        return NULL;
    }
    size_t start = ring->tail & (ring->size - 1);
    /* Records are aligned to the size of their header, so that never wraps. */
    struct perf_event_header header;
    memcpy(&header, ring->data + start, sizeof header);
    ring->tail += header.size;
    size_t before_end = ring->size - start;
    if (header.size <= before_end)
        return ring->data + start;
    memcpy(scratch, ring->data + start, before_end);
    memcpy(scratch + before_end, ring->data, header.size - before_end);
    return scratch;
}
