/* The code cache: a list of images, of which the newest takes new code. */
#pragma once

#include "perfmap/cache/adoption.h"
#include "perfmap/cache/forks.h"
#include "perfmap/context.h"
#include "perfmap/registry.h"

/* The bytes of one commit, which live as long as any of its symbols. */
struct block {
    struct extent extent;
    size_t live;
    size_t holders; /* the live symbols, and those kept for forked children */
};

/* The generator's bytes follow it. */
struct reservation {
    struct reservation *next;
    struct extent extent;
};

struct flush_hook {
    perfmap_flush_fn *function;
    void *context;
    const struct perfmap *owner;
};

struct cache {
    struct context *context;
    struct registry *registry;
    struct adoption adoption;
    enum perfmap_code_cache mode;
    bool wants_breakpoints; /* the gdb sink is on */
    uint64_t limit;
    uint64_t bytes;
    uint64_t disk_bytes;
    uint64_t repairs;
    struct image *images; /* newest first, with the retired ones whose files remain */
    struct image *current;
    struct address_index by_address;
    uint32_t last_number;
    uint32_t inherited_number; /* the images up to this one were the parent's */
    struct reservation *reservations;
    struct flush_hook flush;

    struct forks forks;
    struct address_index kept; /* retired symbols whose code a forked child may still run */
    uint64_t kept_weight;
    uint64_t kept_weight_at_check;
    uint64_t kept_released; /* how many have left `kept` */
};

struct probe {
    const struct image *image; /* NULL if there is none */
    const char *name;
    uint64_t offset;
};

static inline bool cache_has_room(const struct cache *cache, uint64_t size) {
    return size <= cache->limit - cache->bytes;
}

/* Makes an image that is a file, and reports it if that fails. */
int pm_cache_add_file(struct cache *cache, size_t size, const char *consequence,
                      struct image **out);
/* Allocates in this image, or gives -ERANGE if it is full. */
int pm_cache_allocate_in(struct image *image, size_t size, size_t alignment, struct extent *out);
/* Allocates in the current image or a new one. The caller must cache_hold what it keeps. */
int pm_cache_allocate(struct cache *cache, size_t size, size_t alignment, struct extent *out);
/* Makes written code executable, and enters its symbols into the image. */
int pm_cache_commit(struct cache *cache, struct extent extent, struct symbol *const *symbols,
                    size_t count);

static inline struct image *cache_image_at(const struct cache *cache, uintptr_t address) {
    return pm_index_floor(&cache->by_address, address).value;
}

bool pm_cache_overlaps(const struct cache *cache, uintptr_t start, size_t size);
enum perfmap_code_cache pm_cache_next_mode(const struct cache *cache);
struct probe pm_cache_probe(const struct cache *cache, const struct symbol *symbol);

/* ---- Lifetime, in reclaim.c ---- */

static inline size_t page_of(const struct image *image, size_t offset) {
    return offset >> __builtin_ctzl(image->page_size);
}

static inline size_t last_page_of(struct extent extent) {
    return page_of(extent.image, extent.offset + extent.size - 1);
}

static inline void cache_hold(struct cache *cache, struct extent extent) {
    size_t last = last_page_of(extent);
    for (size_t page = page_of(extent.image, extent.offset); page <= last; page++)
        extent.image->page_holds[page]++;
    extent.image->holds++;
    cache->bytes += extent.size;
}

void pm_cache_release(struct cache *cache, struct extent extent);
/* Takes an installed symbol that is not live, and frees it once no forked child can run it. */
void pm_cache_retire(struct cache *cache, struct symbol *symbol);
/* Frees the record alone, for when the whole cache is about to go. */
void pm_cache_free_symbol(struct cache *cache, struct symbol *symbol);
/* Frees what was kept for children that have ended. */
void pm_cache_check_forks(struct cache *cache);
void pm_cache_close_current(struct cache *cache);
/* Frees unused pages now, without waiting for a batch of them. */
void pm_cache_free_pages(struct cache *cache);
void pm_cache_drop_history(struct cache *cache);
/* Both run in fork handlers: the first before the fork, the second in the child. */
void pm_cache_prepare_fork(struct cache *cache);
void pm_cache_inherit(struct cache *cache);
void pm_cache_destroy(struct cache *cache);
