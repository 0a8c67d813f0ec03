/*
 * Memory for what lookups read without a lock. One writer at a time allocates and discards; a
 * discarded block is reused only after every reader that may have seen it has left.
 */
#pragma once

#include <stdatomic.h>
#include <stdlib.h>

#include "perfmap/base/buffer.h"

enum {
    POOL_GRAIN = 8,
    POOL_LARGEST = 640
};

struct pool {
    struct free_block *free_lists[POOL_LARGEST / POOL_GRAIN + 1];
    uint8_t *fresh;
    size_t fresh_size;
    struct chunk *chunks;
    size_t chunk_bytes;
    struct buffer discarded; /* in this epoch */
    struct buffer draining;  /* in the one before */
    _Alignas(64) atomic_uint epoch;
    atomic_uint readers[2];
};

struct free_block {
    struct free_block *next;
};

bool pm_pool_grow(struct pool *pool);
/* For a block that no reader can have seen. */
void pm_pool_free(struct pool *pool, void *block, size_t size);
/* For a block that has just been made unreachable. */
void pm_pool_discard(struct pool *pool, void *block, size_t size);
/* Frees the discarded blocks that it can. Never waits. */
void pm_pool_collect(struct pool *pool);
/* Blocks over POOL_LARGEST must have been freed or discarded. */
void pm_pool_destroy(struct pool *pool);

static inline void *pool_allocate(struct pool *pool, size_t size) {
    size = align_up(size, POOL_GRAIN);
    if (size > POOL_LARGEST)
        return malloc(size);
    struct free_block **list = &pool->free_lists[size / POOL_GRAIN];
    struct free_block *reused = *list;
    if (reused) {
        *list = reused->next;
        return reused;
    }
    if (size > pool->fresh_size && !pm_pool_grow(pool))
        return NULL;
    pool->fresh_size -= size;
    pool->fresh += size;
    return pool->fresh - size;
}

/* Returns the ticket for pool_read_end. Both are safe in a signal handler. */
static inline unsigned pool_read_begin(struct pool *pool) {
    for (;;) {
        unsigned epoch = atomic_load(&pool->epoch);
        atomic_fetch_add(&pool->readers[epoch & 1], 1);
        if (atomic_load(&pool->epoch) == epoch)
            return epoch & 1;
        atomic_fetch_sub(&pool->readers[epoch & 1], 1);
    }
}

static inline void pool_read_end(struct pool *pool, unsigned ticket) {
    atomic_fetch_sub_explicit(&pool->readers[ticket], 1, memory_order_release);
}
