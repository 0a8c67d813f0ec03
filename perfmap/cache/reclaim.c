/* Frees retired code's pages and images, but never code that a forked child may run. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/cache/cache.h"
#include "perfmap/debug/unwinders.h"
#include "perfmap/files/leftover.h"

enum {
    PAGE_FREED = UINT16_MAX,
    IDLE_BYTES_MAX = 256 << 10
};

static void free_run(struct image *image, size_t first, size_t end) {
    size_t offset = first * image->page_size, size = (end - first) * image->page_size;
    if (!size || madvise(image->writable + offset, size, MADV_REMOVE) < 0)
        return;
    for (size_t page = first; page < end; page++)
        image->page_holds[page] = PAGE_FREED;
    /* Also drops the private copies that probes have made. */
    if (image->is_private)
        madvise(image->code + offset, size, MADV_DONTNEED);
    image_set_disk_bytes(image, image->disk_bytes - smaller(size, image->disk_bytes));
}

/* Stops short of where code may still be written: a store into a large folio that has a hole
 * needs disk space, and raises SIGBUS without it. */
static size_t end_of_finished_code(const struct cache *cache, const struct image *image) {
    const struct area *text = &image->areas[SECTION_TEXT];
    size_t end = image->closed ? text->offset + text->capacity : image->next_free;
    for (const struct reservation *open = cache->reservations; open; open = open->next)
        if (open->extent.image == image)
            end = smaller(end, open->extent.offset);
    return image_is_file(image)
               ? smaller(align_down(end, image_step(image)), text->offset + text->allocated)
               : end;
}

static void free_pages(struct cache *cache, struct image *image) {
    if (image->inherited)
        return;
    const struct area *text = &image->areas[SECTION_TEXT];
    size_t first = page_of(image, text->offset);
    size_t end = page_of(image, end_of_finished_code(cache, image));
    for (size_t page = first; page <= end; page++) {
        if (page == end || image->page_holds[page]) {
            free_run(image, first, page);
            first = page + 1;
        }
    }
    image->idle_pages = 0;
}

static void forget_image(struct cache *cache, struct image *image) {
    struct image **link = &cache->images;
    while (*link != image)
        link = &(*link)->next;
    *link = image->next;
    pm_image_free(image);
}

/* An image's file stays after its code, with the names that older samples need. */
static void trim_if_closed(struct cache *cache, struct image *image) {
    if (!image->closed || image->reservations)
        return;
    pm_name_set_free(&image->names);
    pm_file_close_fd(&image->file);
    if (image->holds)
        return;
    free_pages(cache, image);
    pm_index_remove(&cache->by_address, (uintptr_t)image->code);
    pm_llvm_unwinder_flush();
    pm_image_unmap(image);
    if (!image_is_file(image) || image->inherited)
        forget_image(cache, image);
}

static void release_pages(struct cache *cache, struct extent extent) {
    struct image *image = extent.image;
    for (size_t page = page_of(image, extent.offset); page <= last_page_of(extent); page++)
        if (--image->page_holds[page] == 0 && page * image->page_size < image->next_free)
            image->idle_pages++;
    image->holds--;
    if (image->idle_pages * image->page_size >= IDLE_BYTES_MAX)
        free_pages(cache, image);
    trim_if_closed(cache, image);
}

void pm_cache_release(struct cache *cache, struct extent extent) {
    cache->bytes -= extent.size;
    release_pages(cache, extent);
}

static struct extent extent_of(const struct cache *cache, const struct symbol *symbol) {
    if (symbol_block(symbol))
        return symbol_block(symbol)->extent;
    struct image *image = cache_image_at(cache, symbol->start);
    return (struct extent){image, symbol->start - (uintptr_t)image->code, symbol->size};
}

void pm_cache_free_symbol(struct cache *cache, struct symbol *symbol) {
    struct block *block = symbol_block(symbol);
    if (block && --block->holders == 0)
        free(block);
    pm_symbol_discard(cache->kept.pool, symbol);
}

static void release_symbol(struct cache *cache, struct symbol *symbol, struct extent extent) {
    extent.image->has_history = true;
    if (!symbol_block(symbol) || symbol_block(symbol)->holders == 1)
        release_pages(cache, extent);
    pm_cache_free_symbol(cache, symbol);
}

void pm_cache_check_forks(struct cache *cache) {
    pm_forks_check(&cache->forks);
    INDEX_EACH (struct symbol *, symbol, &cache->kept) {
        if (pm_forks_between(&cache->forks, symbol->sequence, symbol->retired_sequence))
            continue;
        pm_index_remove(&cache->kept, symbol->start);
        cache->kept_weight -= symbol->size + SYMBOL_OVERHEAD;
        cache->kept_released++;
        release_symbol(cache, symbol, extent_of(cache, symbol));
    }
    cache->kept_weight_at_check = cache->kept_weight;
}

/* Without memory for the index, the symbol and its code stay for good, which is safe. A check
 * visits all that is kept, so the next one waits until that has doubled. */
static void keep_for_children(struct cache *cache, struct symbol *symbol) {
    symbol->retired_sequence = cache->registry->sequence;
    if (pm_index_insert(&cache->kept, symbol->start, symbol->size, symbol) < 0)
        return;
    cache->kept_weight += symbol->size + SYMBOL_OVERHEAD;
    uint64_t checked = cache->kept_weight_at_check;
    if (cache->kept_weight > checked + larger(IDLE_BYTES_MAX, checked))
        pm_cache_check_forks(cache);
}

void pm_cache_retire(struct cache *cache, struct symbol *symbol) {
    struct extent extent = extent_of(cache, symbol);
    if (!symbol_block(symbol) || --symbol_block(symbol)->live == 0)
        cache->bytes -= extent.size;
    bool was_live = symbol->sequence != 0;
    if (was_live && !extent.image->inherited && forked_since(&cache->forks, symbol->sequence))
        keep_for_children(cache, symbol);
    else
        release_symbol(cache, symbol, extent);
}

void pm_cache_close_current(struct cache *cache) {
    struct image *image = cache->current;
    cache->current = NULL;
    if (image) {
        image->closed = true;
        trim_if_closed(cache, image);
    }
}

void pm_cache_free_pages(struct cache *cache) {
    pm_cache_check_forks(cache);
    for (struct image *image = cache->images; image; image = image->next)
        if (image->code && image->has_history)
            free_pages(cache, image);
}

static void add_named_in(struct buffer *out, const struct address_index *symbols,
                         const struct image *image) {
    INDEX_EACH_IN (struct symbol *, symbol, symbols, (uintptr_t)image->code,
                   (uintptr_t)image->writable) {
        if (symbol->traits & SYMBOL_PROBEABLE)
            buffer_add(out, &symbol, sizeof symbol);
    }
}

static void erase_retired_names(struct cache *cache, struct image *image) {
    SCOPED_BUFFER live = {0};
    add_named_in(&live, &cache->registry->symbols, image);
    add_named_in(&live, &cache->kept, image);
    if (live.failed)
        return;
    int error = pm_image_keep_only(image, (struct symbol **)live.bytes,
                                   live.size / sizeof(struct symbol *));
    if (error)
        report(cache->context, error, image->file.path,
               "the names of retired code still take space in it");
    pm_file_close_fd(&image->file);
    image->has_history = false;
}

/* A child may map it without having code in it, and would keep its disk space in use. */
static void remove_image(struct cache *cache, struct image *image) {
    if (path_is_used(image->file.path) && pm_file_check(&image->file, NULL) == 0)
        fallocate(image->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  (off_t)image->size);
    unlink(image->file.path);
    forget_image(cache, image);
}

void pm_cache_drop_history(struct cache *cache) {
    pm_cache_free_pages(cache);
    for (struct image *image = cache->images, *next; image; image = next) {
        next = image->next;
        if (!image_is_file(image) || image->inherited || !image->closed || image->reservations)
            continue;
        if (!image->code)
            remove_image(cache, image);
        else if (image->has_history)
            erase_retired_names(cache, image);
    }
}

void pm_cache_prepare_fork(struct cache *cache) {
    if (cache->images && !cache->images->inherited)
        pm_forks_prepare(&cache->forks, cache->registry->sequence);
}

void pm_cache_inherit(struct cache *cache) {
    for (struct image *image = cache->images; image; image = image->next) {
        image->inherited = image->closed = true;
        image->disk_bytes = 0;
    }
    cache->current = NULL;
    cache->disk_bytes = 0;
    cache->inherited_number = cache->last_number;
    pm_forks_in_child(&cache->forks);
}

void pm_cache_destroy(struct cache *cache) {
    while (cache->reservations) {
        struct reservation *open = cache->reservations;
        cache->reservations = open->next;
        free(open);
    }
    INDEX_EACH (struct symbol *, symbol, &cache->kept)
        pm_cache_free_symbol(cache, symbol);
    while (cache->images)
        forget_image(cache, cache->images);
    pm_file_close(&cache->forks.memfd);
}
