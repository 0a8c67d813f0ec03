/* Giving retired code's pages and images back, but never those that a forked child may run. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/library.h"

enum {
    GIVEN_BACK = UINT16_MAX,
    IDLE_BYTES_MAX = 256 << 10
};

static bool is_shared(struct cache *cache, const struct image *image) {
    if (image->shared_below && !pm_fork_token_is_shared(&cache->token))
        for (struct image *each = cache->images; each; each = each->next)
            each->shared_below = 0;
    return image->shared_below;
}

static void give_back_run(struct cache *cache, struct image *image, size_t first, size_t end) {
    size_t offset = first * image->page_size, size = (end - first) * image->page_size;
    if (!size || madvise(image->writable + offset, size, MADV_REMOVE) < 0)
        return;
    for (size_t page = first; page < end; page++)
        image->page_holds[page] = GIVEN_BACK;
    /* A page that a probe has copied is not the file's. */
    if (image->is_private)
        madvise(image->code + offset, size, MADV_DONTNEED);
    if (image_is_file(image)) {
        size = smaller(size, image->disk_bytes);
        image->disk_bytes -= size;
        cache->disk_bytes -= size;
    }
}

/* A store into a large page that has a hole would need disk space, and raise SIGBUS without it. */
static size_t end_of_finished_code(const struct cache *cache, const struct image *image) {
    const struct area *text = &image->areas[SECTION_TEXT];
    size_t end = image->closed ? text->offset + text->capacity : image->next_free;
    for (const struct reservation *open = cache->reservations; open; open = open->next)
        if (open->extent.image == image)
            end = smaller(end, open->extent.offset);
    return image_is_file(image)
               ? smaller(align_down(end, image_step(image)), text->offset + text->backed)
               : end;
}

static void give_back(struct cache *cache, struct image *image) {
    if (image->inherited)
        return;
    const struct area *text = &image->areas[SECTION_TEXT];
    size_t start = is_shared(cache, image) ? image->shared_below : text->offset;
    size_t first = page_of(image, align_up(start, image->page_size));
    size_t end = page_of(image, end_of_finished_code(cache, image));
    for (size_t page = first; page <= end; page++) {
        if (page == end || image->page_holds[page]) {
            give_back_run(cache, image, first, page);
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
    cache->disk_bytes -= image->disk_bytes;
    pm_image_free(image);
}

/* An image's file stays after its code, with the names that older samples need. */
static void settle(struct cache *cache, struct image *image) {
    if (!image->closed || image->reservations)
        return;
    pm_name_set_free(&image->names);
    if (image->file.fd)
        pm_file_rest(&image->file);
    if (image->holds)
        return;
    give_back(cache, image);
    pm_index_remove(&cache->by_address, (uintptr_t)image->code);
    pm_image_unmap(image);
    if (!image_is_file(image) || image->inherited)
        forget_image(cache, image);
}

void pm_cache_release(struct cache *cache, struct extent extent) {
    struct image *image = extent.image;
    for (size_t page = page_of(image, extent.offset); page <= last_page_of(extent); page++)
        if (--image->page_holds[page] == 0 && page * image->page_size < image->next_free)
            image->idle_pages++;
    image->holds--;
    cache->bytes -= extent.size;
    if (image->idle_pages * image->page_size >= IDLE_BYTES_MAX)
        give_back(cache, image);
    settle(cache, image);
}

void pm_cache_release_symbol(struct cache *cache, const struct symbol *symbol) {
    struct image *image = pm_cache_image_at(cache, symbol->start);
    struct block *block = symbol->extras ? symbol->extras->block : NULL;
    image->has_history = true;
    if (!block)
        pm_cache_release(
            cache, (struct extent){image, symbol->start - (uintptr_t)image->code, symbol->size});
    else if (block->symbols == 1)
        pm_cache_release(cache, block->extent);
    pm_cache_forget_symbol(symbol);
}

void pm_cache_forget_symbol(const struct symbol *symbol) {
    struct block *block = symbol->extras ? symbol->extras->block : NULL;
    if (block && --block->symbols == 0)
        free(block);
}

void pm_cache_close_current(struct cache *cache) {
    struct image *image = cache->current;
    cache->current = NULL;
    if (image) {
        image->closed = true;
        settle(cache, image);
    }
}

void pm_cache_give_back(struct cache *cache) {
    for (struct image *image = cache->images; image; image = image->next)
        if (image->code && image->has_history)
            give_back(cache, image);
}

static void erase_retired_names(struct library *library, struct image *image) {
    SCOPED_BUFFER live = {0};
    INDEX_EACH_IN (struct symbol *, symbol, &library->registry.symbols, (uintptr_t)image->code,
                   (uintptr_t)image->writable) {
        if (symbol->traits & SYMBOL_PROBEABLE)
            buffer_add(&live, &symbol, sizeof symbol);
    }
    if (live.failed)
        return;
    uint64_t before = image->disk_bytes;
    int error = pm_image_keep_only(image, (struct symbol **)live.bytes,
                                   live.size / sizeof(struct symbol *));
    if (error)
        pm_report(library, 0, error, image->file.path, "it keeps some history");
    cache_count_disk(&library->cache, image, before);
    pm_file_rest(&image->file);
    image->has_history = false;
}

void pm_cache_drop_history(struct library *library) {
    struct cache *cache = &library->cache;
    pm_cache_give_back(cache);
    for (struct image *image = cache->images, *next; image; image = next) {
        next = image->next;
        if (!image_is_file(image) || image->inherited || !image->closed || image->reservations)
            continue;
        if (image->code && image->has_history && !is_shared(cache, image)) {
            erase_retired_names(library, image);
        } else if (!image->code && !pm_file_is_used(AT_FDCWD, image->file.path)) {
            unlink(image->file.path);
            forget_image(cache, image);
        }
    }
}

void pm_cache_note_fork(struct cache *cache) {
    for (struct image *image = cache->images; image; image = image->next)
        image->shared_below = image->next_free;
}

void pm_cache_inherit(struct cache *cache) {
    for (struct image *image = cache->images; image; image = image->next) {
        image->inherited = image->closed = true;
        image->disk_bytes = 0;
    }
    cache->current = NULL;
    cache->disk_bytes = 0;
    cache->token_owner = 0;
}

void pm_cache_destroy(struct cache *cache) {
    while (cache->reservations) {
        struct reservation *open = cache->reservations;
        cache->reservations = open->next;
        free(open);
    }
    while (cache->images)
        forget_image(cache, cache->images);
    pm_fork_token_drop(&cache->token);
}
