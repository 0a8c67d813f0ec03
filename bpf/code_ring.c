#include "bpf/code_ring.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/error.h"
#include "bpf/libbpf_log.h"

#define BYTES_PER_EVENT 512

struct code_ring {
    struct ring_buffer *buffer;
    int lost_total_fd;
    int losses_fd;
    struct code_ring_handlers handlers;
    unsigned budget;
    uint64_t lost;
};

static int take_record(void *context, void *data, size_t size) {
    struct code_ring *ring = context;
    /* A shorter record only wakes us up after a loss. */
    if (size > sizeof(struct code_event_record))
        ring->handlers.event(data, ring->handlers.context);
    ring->budget -= (unsigned)MIN(ring->budget, 1 + size / BYTES_PER_EVENT);
    return ring->budget ? 0 : -EAGAIN;
}

struct code_ring *code_ring_open(const int maps[CODE_RING_MAPS], struct code_ring_handlers handlers,
                                 GError **error) {
    g_autofree struct code_ring *ring = g_new(struct code_ring, 1);
    silence_libbpf();
    *ring = (struct code_ring){
        .buffer = ring_buffer__new(maps[CODE_RING_EVENTS], take_record, ring, NULL),
        .lost_total_fd = maps[CODE_RING_LOST_TOTAL],
        .losses_fd = maps[CODE_RING_LOSSES],
        .handlers = handlers,
    };
    if (ring->buffer)
        return g_steal_pointer(&ring);
    fail_with(error, ERROR_SYSTEM, "cannot map it: %s", g_strerror(errno));
    return NULL;
}

static void take_losses(struct code_ring *ring) {
    uint32_t zero = 0;
    uint64_t total;
    if (bpf_map_lookup_elem(ring->lost_total_fd, &zero, &total) < 0 || total == ring->lost)
        return;
    ring->lost = total;

    uint32_t count = CODE_EVENT_LOSS_ENTRIES, position;
    g_autofree int32_t *pids = g_new(int32_t, count);
    g_autofree struct code_event_loss *losses = g_new(struct code_event_loss, count);
    int result = bpf_map_lookup_and_delete_batch(ring->losses_fd, NULL, &position, pids, losses,
                                                 &count, NULL);
    bool is_read = result == 0 || result == -ENOENT; /* which is the end of the map */
    for (uint32_t i = 0; is_read && i < count; i++)
        ring->handlers.loss(&losses[i], ring->handlers.context);
    if (!is_read || count == CODE_EVENT_LOSS_ENTRIES)
        ring->handlers.loss(NULL, ring->handlers.context);
}

unsigned code_ring_drain(struct code_ring *ring, unsigned limit) {
    ring->budget = limit;
    ring_buffer__consume(ring->buffer);
    take_losses(ring);
    return limit - ring->budget;
}

uint64_t code_ring_lost(const struct code_ring *ring) {
    return ring->lost;
}
