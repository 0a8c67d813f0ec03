/* Finding room for code, and making it live. */
#include "perfmap/cache/cache.h"

#include <errno.h>
#include <unistd.h>

enum {
    SMALLEST_IMAGE = 64 << 10,
    LARGEST_IMAGE = 16 << 20,
    IMAGES_IN_DISK_LIMIT = 16
};

/* Images are removed whole, so one must be a small part of the disk limit. */
static size_t image_scale(const struct cache *cache) {
    size_t scale = LARGEST_IMAGE;
    while (scale > SMALLEST_IMAGE && scale > cache->context->disk_limit / IMAGES_IN_DISK_LIMIT)
        scale /= 2;
    return scale;
}

static int add_image(struct cache *cache, const char *path, size_t size, struct image **out) {
    size_t scale = path ? image_scale(cache) : LARGEST_IMAGE;
    struct image *image;
    int error = pm_image_new(path, align_up(size, scale), scale, &cache->disk_bytes, &image);
    if (error)
        return error;
    if (!path && cache->wants_breakpoints)
        error = pm_image_allow_breakpoints(image);
    if (error || (error = pm_index_insert(&cache->by_address, (uintptr_t)image->code, 1, image))) {
        if (path)
            unlink(path);
        pm_image_free(image);
        return error;
    }
    image->number = path ? ++cache->last_number : 0;
    image->next = cache->images;
    cache->images = *out = image;
    return 0;
}

int pm_cache_add_file(struct cache *cache, size_t size, const char *consequence,
                      struct image **out) {
    char path[PERFMAP_PATH_SIZE];
    struct file_name name = own_file(cache->context, FILE_IMAGE);
    name.number = cache->last_number + 1;
    int error =
        pm_folder_path(&cache->context->folder, name, path) ?: add_image(cache, path, size, out);
    if (error)
        report(cache->context, error, path, consequence);
    return error;
}

int pm_cache_allocate_in(struct image *image, size_t size, size_t alignment, struct extent *out) {
    const struct area *text = &image->areas[SECTION_TEXT];
    size_t offset = align_up(image->next_free, alignment);
    if (offset + size > text->offset + text->capacity || pm_image_tables_are_full(image))
        return -ERANGE;
    int error = image_allocate(image, SECTION_TEXT, offset + size - text->offset);
    if (!error) {
        image->next_free = offset + size;
        *out = (struct extent){image, offset, size};
    }
    return error;
}

int pm_cache_allocate(struct cache *cache, size_t size, size_t alignment, struct extent *out) {
    static const char consequence[] = "new code goes to anonymous memory, which takes no uprobes";
    int error =
        cache->current ? pm_cache_allocate_in(cache->current, size, alignment, out) : -ERANGE;
    if (error == -ERANGE && cache->mode == PERFMAP_CACHE_IMAGE) {
        pm_cache_close_current(cache);
        error = pm_cache_add_file(cache, size, consequence, &cache->current)
                    ?: pm_cache_allocate_in(cache->current, size, alignment, out);
    }
    if (!error)
        return 0;
    if (cache->current && image_is_file(cache->current))
        report(cache->context, error, cache->current->file.path, consequence);
    pm_cache_close_current(cache);
    return add_image(cache, NULL, size, &cache->current)
               ?: pm_cache_allocate_in(cache->current, size, alignment, out);
}

static void enter_symbols(struct cache *cache, struct extent extent, struct symbol *const *symbols,
                          size_t count) {
    struct image *image = extent.image;
    struct area *text = &image->areas[SECTION_TEXT];
    text->size = larger(text->size, extent.offset + extent.size - text->offset);
    int error = 0;
    for (size_t i = 0; i < count && !error; i++) {
        struct symbol *symbol = symbols[i];
        error =
            pm_image_add_entry(image, symbol, symbol->start - (uintptr_t)image->code, symbol->size);
        if (!error && symbol->extras)
            error = pm_image_add_details(image, symbol);
    }
    pm_image_publish_sizes(image);
    if (!error)
        return;
    report(cache->context, error, image->file.path,
           "perf and uprobes cannot find some new code in it");
    if (image == cache->current)
        pm_cache_close_current(cache);
}

int pm_cache_commit(struct cache *cache, struct extent extent, struct symbol *const *symbols,
                    size_t count) {
    int repaired = pm_image_sync_views(extent);
    if (repaired < 0)
        return repaired;
    cache->repairs += (unsigned)repaired;
    char *code = (char *)extent_code(extent);
    if (cache->flush.function)
        cache->flush.function(cache->flush.context, code, extent.size);
    else
        __builtin___clear_cache(code, code + extent.size);
    if (image_is_file(extent.image))
        enter_symbols(cache, extent, symbols, count);
    return 0;
}

bool pm_cache_overlaps(const struct cache *cache, uintptr_t start, size_t size) {
    const struct image *image = cache_image_at(cache, start + size - 1);
    return image && start < (uintptr_t)image->writable + image->size;
}

enum perfmap_code_cache pm_cache_next_mode(const struct cache *cache) {
    return cache->current && !image_is_file(cache->current) ? PERFMAP_CACHE_ANONYMOUS : cache->mode;
}

struct probe pm_cache_probe(const struct cache *cache, const struct symbol *symbol) {
    if (!(symbol->traits & SYMBOL_PROBEABLE))
        return (struct probe){0};
    const struct image *image = symbol->traits & SYMBOL_INSTALLED
                                    ? cache_image_at(cache, symbol->start)
                                    : adopted_page_at(&cache->adoption, symbol->start)->copy.image;
    const Elf64_Sym *entry =
        &image_symbols(image)[symbol->slot + !!(symbol->traits & SYMBOL_ALIASED)];
    return (struct probe){image,
                          (const char *)section_bytes(image, SECTION_STRTAB) + entry->st_name,
                          entry->st_value};
}
