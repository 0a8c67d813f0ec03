/* Copying code into the cache. */
#include <errno.h>
#include <stdio.h>

#include "perfmap/base/machine.h"
#include "perfmap/debug/source.h"
#include "perfmap/debug/unwind.h"
#include "perfmap/library.h"

/* A batch is cut into slices, each small enough for the spare room in an image's tables. */
enum {
    INSTALL_ALIGNMENT = 16,
    SLICE_MAX = IMAGE_TABLE_SPARE / 2
};

static size_t footprint(const struct symbol *symbol) {
    return align_up(symbol->size + unwind_gap(symbol_unwind(symbol)), INSTALL_ALIGNMENT);
}

/* At least what it adds to any one section of an image. */
static size_t size_in_image(const struct symbol *symbol) {
    const struct source *source = symbol_source(symbol);
    return footprint(symbol) + 4 * (size_t)symbol->name_length + 2 * sizeof(Elf64_Sym) +
           (source ? source_size(source) : 0);
}

static int install_slice(struct library *library, struct symbol *const *symbols,
                         const struct perfmap_symbol *given, size_t count, size_t size) {
    struct extent extent;
    int error = pm_cache_allocate(&library->cache, size, INSTALL_ALIGNMENT, &extent);
    if (error)
        return error;
    struct image *image = extent.image;
    for (size_t i = 0, offset = extent.offset; i < count; offset += footprint(symbols[i++])) {
        memcpy(image->writable + offset, given[i].size ? given[i].code : RETURN_INSTRUCTION,
               symbols[i]->size);
        symbols[i]->start = (uintptr_t)image->code + offset;
        symbols[i]->traits |= SYMBOL_INSTALLED;
        pm_name_set_prefetch(&image->names, symbols[i]->name, symbols[i]->name_length);
        cache_hold(&library->cache, (struct extent){image, offset, symbols[i]->size});
    }
    return pm_cache_commit(&library->cache, extent, symbols, count);
}

static int install(struct library *library, struct symbol *const *symbols,
                   const struct perfmap_symbol *given, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (given[i].size && !given[i].code)
            return -EINVAL;
        symbols[i]->size = symbols[i]->size ?: sizeof RETURN_INSTRUCTION - 1;
        total += symbols[i]->size;
    }
    int error = cache_has_room(&library->cache, total) ? 0 : -ENOSPC;
    for (size_t first = 0, end = 0; first < count && !error; first = end) {
        size_t size = 0;
        for (size_t sum = 0; end < count && sum < SLICE_MAX; end++) {
            sum += size_in_image(symbols[end]);
            size += footprint(symbols[end]);
        }
        error = install_slice(library, symbols + first, given + first, end - first, size);
    }
    return error;
}

int perfmap_install_batch(struct perfmap *map, const struct perfmap_symbol *given, size_t count,
                          void **entries) {
    pm_unwinders_prepare(given, count);
    if (count && !entries)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    struct symbol **symbols;
    int error = pm_prepare_symbols(call.library, given, count, &symbols);
    if (error)
        return error;
    error = install(call.library, symbols, given, count);
    if (error) {
        pm_discard_symbols(call.library, symbols, count);
        return error;
    }
    error = pm_publish_symbols(call.library, symbols, count);
    for (size_t i = 0; i < count && !error; i++)
        entries[i] = (void *)symbols[i]->start;
    return error;
}

int perfmap_install(struct perfmap *map, const char *name, const void *bytes, size_t size,
                    void **entry) {
    return perfmap_install_batch(
        map, &(struct perfmap_symbol){.name = name, .code = bytes, .size = size}, 1, entry);
}

int perfmap_set_flush_hook(struct perfmap *map, perfmap_flush_fn *flush, void *context) {
    SCOPED_CALL call = pm_enter(map);
    if (!call.error)
        call.library->cache.flush = (struct flush_hook){flush, context, map};
    return call.error;
}

int perfmap_probe_point(struct perfmap *map, const void *code, struct perfmap_probe_point *out) {
    if (!out)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    const struct symbol *symbol = pm_index_get(&call.library->registry.symbols, (uintptr_t)code);
    if (!symbol)
        return -ENOENT;
    struct probe probe = pm_cache_probe(&call.library->cache, symbol);
    if (!probe.image)
        return -ENOTSUP;
    snprintf(out->image, sizeof out->image, "%s", probe.image->file.path);
    snprintf(out->symbol, sizeof out->symbol, "%s", probe.name);
    out->offset = probe.offset;
    return 0;
}
