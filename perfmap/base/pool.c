#include "perfmap/base/pool.h"

#include <sys/mman.h>

enum {
    FIRST_CHUNK = 16 << 10,
    RUNS_IN_A_CHUNK = 16,
    HUGE_PAGE = 2 << 20
};

struct chunk {
    struct chunk *next;
    size_t size;
};

struct discarded {
    void *block;
    size_t size;
};

static struct chunk *map_chunk(size_t size) {
    size_t slack = size == HUGE_PAGE ? HUGE_PAGE : 0;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (slack ? 0 : MAP_POPULATE);
    uint8_t *mapped = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    if (slack) {
        /* Huge pages spare a large registry most of its page faults and TLB misses. */
        size_t head = align_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
        if (head)
            munmap(mapped, head);
        mapped += head;
        munmap(mapped + size, slack - head);
        madvise(mapped, size, MADV_HUGEPAGE);
    }
    return (struct chunk *)mapped;
}

static bool grow(struct pool *pool) {
    size_t size =
        pool->chunk_bytes >= HUGE_PAGE / 4 ? HUGE_PAGE : larger(FIRST_CHUNK, pool->chunk_bytes);
    struct chunk *chunk = map_chunk(size);
    if (!chunk)
        return false;
    *chunk = (struct chunk){pool->chunks, size};
    pool->chunks = chunk;
    pool->chunk_bytes += size;
    pool->rest = (struct fresh_memory){(uint8_t *)(chunk + 1), size - sizeof *chunk};
    return true;
}

bool pm_pool_new_run(struct pool *pool, struct fresh_memory *run) {
    if (pool->rest.size < POOL_LARGEST && !grow(pool))
        return false;
    run->size = smaller(pool->chunks->size / RUNS_IN_A_CHUNK, pool->rest.size);
    run->start = take_fresh(&pool->rest, run->size);
    return true;
}

void pm_pool_free(struct pool *pool, void *block, size_t size) {
    if (size > POOL_LARGEST) {
        free(block);
        return;
    }
    struct free_block **list = &pool->free_lists[align_up(size, POOL_GRAIN) / POOL_GRAIN];
    struct free_block *freed = block;
    freed->next = *list;
    *list = freed;
}

/* If the list cannot grow, the block is leaked, which is safe. */
void pm_pool_discard(struct pool *pool, void *block, size_t size) {
    buffer_add(&pool->discarded, &(struct discarded){block, size}, sizeof(struct discarded));
}

static void free_all(struct pool *pool, struct buffer *list) {
    BUFFER_EACH (const struct discarded, each, list)
        pm_pool_free(pool, each->block, each->size);
    pm_buffer_reset(list);
}

static bool drain(struct pool *pool) {
    if (atomic_load(&pool->readers[~atomic_load(&pool->epoch) & 1]) != 0)
        return false;
    free_all(pool, &pool->draining);
    return true;
}

void pm_pool_collect(struct pool *pool) {
    if ((!pool->discarded.size && !pool->draining.size) || !drain(pool))
        return;
    struct buffer emptied = pool->draining;
    pool->draining = pool->discarded;
    pool->discarded = emptied;
    atomic_fetch_add(&pool->epoch, 1);
    drain(pool);
}

void pm_pool_destroy(struct pool *pool) {
    free_all(pool, &pool->draining);
    free_all(pool, &pool->discarded);
    pm_buffer_free(&pool->draining);
    pm_buffer_free(&pool->discarded);
    while (pool->chunks) {
        struct chunk *chunk = pool->chunks;
        pool->chunks = chunk->next;
        munmap(chunk, chunk->size);
    }
}
