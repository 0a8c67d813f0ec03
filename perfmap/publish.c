/* Publishing and moving code in the caller's memory, and retiring any symbol. */
#include <errno.h>

#include "perfmap/base/clock.h"
#include "perfmap/library.h"

/* Publishing over installed code would retire it, and so free code that is still in use. */
static bool is_outside_cache(const struct library *library, const void *code, size_t size) {
    return code && !(library->cache.images &&
                     pm_cache_overlaps(&library->cache, (uintptr_t)code, larger(size, 1)));
}

int pm_prepare_published(struct library *library, const struct perfmap_symbol *given, size_t count,
                         struct symbol ***out) {
    for (size_t i = 0; given && i < count; i++)
        if (given[i].size <= PERFMAP_CODE_MAX &&
            !is_outside_cache(library, given[i].code, given[i].size))
            return -EINVAL;
    return pm_prepare_symbols(library, given, count, out);
}

int perfmap_publish_batch(struct perfmap *map, const struct perfmap_symbol *given, size_t count) {
    pm_unwinders_prepare(given, count);
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    struct symbol **symbols;
    int error = pm_prepare_published(call.library, given, count, &symbols);
    return error ? error : pm_publish_symbols(call.library, symbols, count);
}

int perfmap_publish(struct perfmap *map, const char *name, const void *code, size_t size) {
    return perfmap_publish_batch(
        map, &(struct perfmap_symbol){.name = name, .code = code, .size = size}, 1);
}

int perfmap_retire_batch(struct perfmap *map, const void *const *codes, size_t count,
                         uint64_t time_ns) {
    if (count && !codes)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    uint64_t now_ns = monotonic_ns();
    time_ns = time_ns ? smaller(time_ns, now_ns) : now_ns;
    int result = 0;
    for (size_t i = 0; i < count; i++) {
        struct symbol *symbol = pm_index_get(&call.library->registry.symbols, (uintptr_t)codes[i]);
        result = (symbol ? pm_registry_retire(&call.library->registry, symbol, time_ns) : -ENOENT)
                     ?: result;
    }
    pm_deliver(call.library, now_ns);
    return result;
}

int perfmap_retire(struct perfmap *map, const void *code) {
    return perfmap_retire_batch(map, &code, 1, 0);
}

int perfmap_move(struct perfmap *map, const void *from, const void *to) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    struct library *library = call.library;
    struct symbol *old = pm_index_get(&library->registry.symbols, (uintptr_t)from);
    if (!old)
        return -ENOENT;
    if (old->traits & SYMBOL_INSTALLED || (uintptr_t)to >= UINTPTR_MAX - old->size ||
        !is_outside_cache(library, to, old->size))
        return -EINVAL;
    struct symbol *moved;
    int error = pm_symbol_moved(&library->pool, old, (uintptr_t)to, &moved);
    if (error)
        return error;
    error = pm_registry_retire(&library->registry, old, monotonic_ns());
    if (error)
        pm_discard_symbols(library, &moved, 1);
    return error ? error : pm_publish_symbols(library, &moved, 1);
}
