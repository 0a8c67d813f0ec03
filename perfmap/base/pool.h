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

/* Blocks of one use lie together, so that a search touches few pages. */
enum pool_use {
    POOL_RECORD,
    POOL_LEAF,
    POOL_NODE,
    POOL_USES
};

struct fresh_memory {
    uint8_t *start;
    size_t size;
};

struct pool {
    struct free_block *free_lists[POOL_LARGEST / POOL_GRAIN + 1];
    struct fresh_memory runs[POOL_USES];
    struct fresh_memory rest; /* of the latest chunk */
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

bool pm_pool_new_run(struct pool *pool, struct fresh_memory *run);
/* For a block that no reader can have seen. */
void pm_pool_free(struct pool *pool, void *block, size_t size);
/* For a block that has just been made unreachable. */
void pm_pool_discard(struct pool *pool, void *block, size_t size);
/* Frees the discarded blocks that it can. Never waits. */
void pm_pool_collect(struct pool *pool);
/* Blocks over POOL_LARGEST must have been freed or discarded. */
void pm_pool_destroy(struct pool *pool);

static inline void *take_fresh(struct fresh_memory *fresh, size_t size) {
    fresh->size -= size;
    fresh->start += size;
    return fresh->start - size;
}

static inline void *pool_allocate_for(struct pool *pool, enum pool_use use, size_t size) {
    size = align_up(size, POOL_GRAIN);
    if (size > POOL_LARGEST)
        return malloc(size);
    struct free_block **list = &pool->free_lists[size / POOL_GRAIN];
    struct free_block *reused = *list;
    if (reused) {
        *list = reused->next;
        return reused;
    }
    struct fresh_memory *run = &pool->runs[use];
    return size <= run->size || pm_pool_new_run(pool, run) ? take_fresh(run, size) : NULL;
}

static inline void *pool_allocate(struct pool *pool, size_t size) {
    return pool_allocate_for(pool, POOL_RECORD, size);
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
