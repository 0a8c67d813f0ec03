/* Reserve, then commit. The generator writes to private memory, so that a forked child cannot
 * change what the parent is about to commit. */
#include <errno.h>
#include <stdlib.h>

#include "perfmap/debug/unwind.h"
#include "perfmap/library.h"

/* Room behind the caller's bytes for the last symbol's unwind gap. */
enum {
    RESERVE_ALIGNMENT = 64,
    GAP_ROOM = 1024
};

int perfmap_reserve(struct perfmap *map, size_t size, struct perfmap_reservation *out) {
    if (size > PERFMAP_CODE_MAX)
        return -E2BIG;
    if (!out || !size)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    struct cache *cache = &call.library->cache;
    if (!cache_has_room(cache, size))
        return -ENOSPC;
    struct reservation *open = malloc(sizeof *open + size + RESERVE_ALIGNMENT);
    if (!open)
        return -ENOMEM;
    int error =
        pm_cache_allocate(&call.library->cache, size + GAP_ROOM, RESERVE_ALIGNMENT, &open->extent);
    if (error) {
        free(open);
        return error;
    }
    open->extent.size = size;
    open->extent.image->reservations++;
    open->next = cache->reservations;
    cache->reservations = open;
    cache_hold(cache, open->extent);
    *out = (struct perfmap_reservation){
        .writable = (uint8_t *)align_up((uintptr_t)(open + 1), RESERVE_ALIGNMENT),
        .code = extent_code(open->extent),
        .size = size,
    };
    return 0;
}

static struct reservation *unlink_reservation(struct cache *cache, const uint8_t *code) {
    for (struct reservation **link = &cache->reservations; *link; link = &(*link)->next) {
        struct reservation *open = *link;
        if (extent_code(open->extent) == code) {
            *link = open->next;
            return open;
        }
    }
    return NULL;
}

static void end_reservation(struct cache *cache, struct reservation *open, size_t kept) {
    struct extent extent = open->extent;
    size_t taken = extent.size + GAP_ROOM;
    if (extent.image->next_free == extent.offset + taken)
        extent.image->next_free = extent.offset + smaller(kept, taken);
    extent.image->reservations--;
    pm_cache_release(cache, extent);
    free(open);
}

/* An empty symbol gets the byte at its address if no other has it, and otherwise is dropped. */
static int check_layout(struct library *library, struct symbol **symbols, size_t *count,
                        uintptr_t start, uintptr_t end) {
    for (size_t i = 0; i < *count; start = symbol_end(symbols[i++]))
        if (symbols[i]->start < start || symbol_end(symbols[i]) > end)
            return -EINVAL;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        if (!symbols[i]->size && symbols[i]->start < (i + 1 < *count ? symbols[i + 1]->start : end))
            symbols[i]->size = 1;
        if (symbols[i]->size)
            symbols[kept++] = symbols[i];
        else
            pm_discard_symbols(library, &symbols[i], 1);
    }
    *count = kept;
    return kept ? 0 : -EINVAL;
}

static int share_block(struct cache *cache, struct extent extent, struct symbol *const *symbols,
                       size_t count) {
    for (size_t i = 0; i < count; i++)
        if (pm_symbol_need_extras(symbols[i]) < 0)
            return -ENOMEM;
    struct block *block = malloc(sizeof *block);
    if (!block)
        return -ENOMEM;
    *block = (struct block){extent, count, count};
    cache_hold(cache, extent);
    for (size_t i = 0; i < count; i++) {
        symbols[i]->extras->block = block;
        symbols[i]->traits |= SYMBOL_INSTALLED;
    }
    return 0;
}

/* `kept` receives how much of the reservation may not be handed out again. */
static int commit(struct library *library, struct extent extent, const uint8_t *bytes,
                  const struct perfmap_symbol *given, size_t count, size_t *kept) {
    struct symbol **symbols;
    int error = pm_prepare_symbols(library, given, count, &symbols);
    if (error)
        return error;
    uintptr_t start = (uintptr_t)extent_code(extent);
    error = check_layout(library, symbols, &count, start, start + extent.size);
    if (!error)
        error = share_block(&library->cache, extent, symbols, count);
    if (!error) {
        const struct symbol *last = symbols[count - 1];
        *kept = larger(extent.size, symbol_end(last) - start + unwind_gap(symbol_unwind(last)));
        memcpy(extent.image->writable + extent.offset, bytes, extent.size);
        error = pm_cache_commit(&library->cache, extent, symbols, count);
    }
    if (error)
        pm_discard_symbols(library, symbols, count);
    return error ? error : pm_publish_symbols(library, symbols, count);
}

int perfmap_commit(struct perfmap *map, struct perfmap_reservation *reservation, size_t used,
                   const struct perfmap_symbol *symbols, size_t count) {
    pm_unwinders_prepare(symbols, count);
    if (!reservation)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    struct reservation *open = unlink_reservation(&call.library->cache, reservation->code);
    if (!open)
        return -EINVAL;
    struct extent extent = {open->extent.image, open->extent.offset, used};
    size_t kept = 0;
    int error = extent.image->inherited ? -ESTALE : used > open->extent.size ? -EINVAL : 0;
    if (!error)
        error = commit(call.library, extent, reservation->writable, symbols, count, &kept);
    end_reservation(&call.library->cache, open, kept);
    *reservation = (struct perfmap_reservation){0};
    return error;
}

void perfmap_cancel(struct perfmap *map, struct perfmap_reservation *reservation) {
    if (!reservation || !reservation->code)
        return;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return;
    struct reservation *open = unlink_reservation(&call.library->cache, reservation->code);
    if (open)
        end_reservation(&call.library->cache, open, 0);
    *reservation = (struct perfmap_reservation){0};
}
