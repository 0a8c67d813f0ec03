/*
 * Finds a range by one read of memory, where an address index has outgrown the processor's caches.
 * Each stretch of addresses maps to one cache line that lists the ranges touching it. A range that
 * does not fit is left out, so a miss proves nothing. Readers take no lock; there is one writer.
 */
#pragma once

#include <stdatomic.h>
#include <stubscope/perfmap.h>

#include "perfmap/base/buffer.h"

struct range_cache {
    struct range_line *lines; /* stays mapped, once it is, for readers that are under way */
    atomic_uint mask;         /* of a line's number; 0 while the cache is off */
    atomic_uint shift;        /* a stretch has 1 << shift bytes */
    atomic_uint version;      /* changes after anything is taken out */
};

/* Whether a cache for this many ranges should have another size. */
bool pm_range_cache_is_misfit(const struct range_cache *cache, uint64_t count);
/* Empties it, and makes it suit this many ranges. */
void pm_range_cache_reset(struct range_cache *cache, uint64_t count, uint64_t mean_size);
void pm_range_cache_destroy(struct range_cache *cache);

static inline bool range_cache_is_on(const struct range_cache *cache) {
    return atomic_load_explicit(&cache->mask, memory_order_acquire) != 0;
}

/* These three need a cache that is on. Ranges must not overlap. */
void pm_range_cache_add(struct range_cache *cache, uintptr_t start, size_t size);
void pm_range_cache_remove(struct range_cache *cache, uintptr_t start, size_t size);
/* Size 0 is a miss. */
struct perfmap_range pm_range_cache_find(const struct range_cache *cache, uintptr_t address);
