/* Lookup by address, without a lock. */
#include <errno.h>

#include "perfmap/library.h"

int perfmap_lookup(struct perfmap *map, const void *address, struct perfmap_range *range,
                   char *name, size_t name_size) {
    if (!map || (name_size && !name))
        return -EINVAL;
    struct library *library = map->library;
    unsigned ticket = pool_read_begin(&library->pool);
    struct index_item item = pm_index_floor(&library->registry.symbols, (uintptr_t)address);
    const struct symbol *symbol = item.value;
    size_t size = item.short_size || !symbol ? item.short_size : symbol->size;
    bool found = symbol && (uintptr_t)address - item.start < size;
    if (found && name_size) {
        __builtin_prefetch(symbol->name + 32); /* need not wait for the length */
        *(char *)mempcpy(name, symbol->name, smaller(symbol->name_length, name_size - 1)) = '\0';
    }
    pool_read_end(&library->pool, ticket);
    if (found && range)
        *range = (struct perfmap_range){(const void *)item.start, size};
    return found ? 0 : -ENOENT;
}
