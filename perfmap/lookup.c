/* Lookup by address, without a lock. */
#include <errno.h>

#include "perfmap/library.h"

__attribute__((noinline)) static struct perfmap_range
search(struct library *library, uintptr_t address, char *name, size_t name_size) {
    unsigned ticket = pool_read_begin(&library->pool);
    struct index_item item = pm_index_floor(&library->registry.symbols, address);
    const struct symbol *symbol = item.value;
    size_t size = item.short_size || !symbol ? item.short_size : symbol->size;
    bool found = symbol && address - item.start < size;
    if (found && name_size)
        *(char *)mempcpy(name, symbol->name, smaller(symbol->name_length, name_size - 1)) = '\0';
    pool_read_end(&library->pool, ticket);
    return (struct perfmap_range){(const void *)item.start, found ? size : 0};
}

int perfmap_lookup(struct perfmap *map, const void *address, struct perfmap_range *range,
                   char *name, size_t name_size) {
    if (!map || (name_size && !name))
        return -EINVAL;
    struct perfmap_range found = {0};
    const struct range_cache *ranges = &map->library->registry.ranges;
    if (!name_size && range_cache_is_on(ranges))
        found = pm_range_cache_find(ranges, (uintptr_t)address);
    if (!found.size)
        found = search(map->library, (uintptr_t)address, name, name_size);
    if (found.size && range)
        *range = found;
    return found.size ? 0 : -ENOENT;
}
