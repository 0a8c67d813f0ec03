#include "bpf/code_ring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib.h>

#define BYTES_PER_EVENT 512

struct code_ring {
    struct ring_buffer *buffer;
    int lost_total_fd;
    int losses_fd;
    struct code_ring_handlers handlers;
    unsigned allowance;
    uint64_t lost;
};

static int take_record(void *context, void *data, size_t size) {
    struct code_ring *ring = context;
    /* A shorter record only wakes us up after a loss. */
    if (size > sizeof(struct code_event_record))
        ring->handlers.event(data, ring->handlers.context);
    ring->allowance -= (unsigned)MIN(ring->allowance, 1 + size / BYTES_PER_EVENT);
    return ring->allowance ? 0 : -EAGAIN;
}

struct code_ring *code_ring_open(const int maps[CODE_RING_MAPS],
                                 struct code_ring_handlers handlers) {
    g_autofree struct code_ring *ring = g_new(struct code_ring, 1);
    libbpf_set_print(NULL);
    *ring = (struct code_ring){
        .buffer = ring_buffer__new(maps[CODE_RING_EVENTS], take_record, ring, NULL),
        .lost_total_fd = maps[CODE_RING_LOST_TOTAL],
        .losses_fd = maps[CODE_RING_LOSSES],
        .handlers = handlers,
    };
    return ring->buffer ? g_steal_pointer(&ring) : NULL;
}

void code_ring_close(struct code_ring *ring) {
    if (ring)
        ring_buffer__free(ring->buffer);
    g_free(ring);
}

static void take_losses(struct code_ring *ring) {
    uint32_t zero = 0;
    uint64_t total;
    if (bpf_map_lookup_elem(ring->lost_total_fd, &zero, &total) < 0 || total == ring->lost)
        return;
    ring->lost = total;

    g_autoptr(GArray) losers = g_array_new(FALSE, FALSE, sizeof(int32_t));
    int32_t pid = 0; /* no key, so the walk begins at the first */
    while (losers->len < CODE_EVENT_MAX_LOSERS &&
           bpf_map_get_next_key(ring->losses_fd, &pid, &pid) == 0)
        g_array_append_val(losers, pid);
    for (unsigned i = 0; i < losers->len; i++) {
        const int32_t *key = &g_array_index(losers, int32_t, i);
        struct code_event_loss loss;
        if (bpf_map_lookup_and_delete_elem(ring->losses_fd, key, &loss) == 0)
            ring->handlers.loss(&loss, ring->handlers.context);
    }
    if (losers->len == CODE_EVENT_MAX_LOSERS)
        ring->handlers.loss(NULL, ring->handlers.context);
}

unsigned code_ring_drain(struct code_ring *ring, unsigned limit) {
    ring->allowance = limit;
    ring_buffer__consume(ring->buffer);
    take_losses(ring);
    return limit - ring->allowance;
}

uint64_t code_ring_lost(const struct code_ring *ring) {
    return ring->lost;
}
