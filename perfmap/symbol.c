#include "perfmap/symbol.h"

#include <stdlib.h>

#include "perfmap/base/sized.h"
#include "perfmap/debug/source.h"
#include "perfmap/debug/unwind.h"

enum {
    KNOWN_FLAGS = PERFMAP_RETURN_PROBE_SAFE | PERFMAP_NO_ADOPTED_PROBE | PERFMAP_UNWIND_FOR_TOOLS |
                  PERFMAP_JOURNAL_INSTRUCTIONS | PERFMAP_BACKDATED
};

static size_t record_size(size_t name_length) {
    return larger(sizeof(struct symbol), offsetof(struct symbol, name) + name_length + 1);
}

int pm_symbol_need_extras(struct symbol *symbol) {
    if (!symbol->extras)
        symbol->extras = calloc(1, sizeof *symbol->extras);
    return symbol->extras ? 0 : -ENOMEM;
}

static int copy_details(struct symbol *symbol, const struct perfmap_details *given) {
    struct perfmap_details details;
    int error = read_sized(&details, sizeof details, &given->size);
    if (!error)
        error = pm_symbol_need_extras(symbol);
    if (!error)
        error = pm_source_new(&details, symbol->size, &symbol->extras->source);
    return error ? error
                 : pm_unwind_new(&details, symbol->start, symbol->size, &symbol->extras->unwind);
}

static int new_symbol(struct pool *pool, const struct perfmap_symbol *given, struct symbol **out) {
    if (!given->name || !given->name[0] || (unsigned)given->kind > PERFMAP_KIND_INTERPRETER ||
        given->flags & ~(uint32_t)KNOWN_FLAGS)
        return -EINVAL;
    if (given->size > PERFMAP_CODE_MAX)
        return -E2BIG;
    if ((uintptr_t)given->code >= UINTPTR_MAX - given->size)
        return -EINVAL;
    size_t group_length = given->group ? strlen(given->group) : 0;
    size_t prefix_length = group_length ? group_length + 2 : 0;
    size_t own_length = strlen(given->name);
    if (prefix_length + own_length > PERFMAP_NAME_MAX)
        return -ENAMETOOLONG;

    struct symbol *symbol = pool_allocate(pool, record_size(prefix_length + own_length));
    if (!symbol)
        return -ENOMEM;
    *symbol = (struct symbol){
        .start = (uintptr_t)given->code,
        .time_ns = given->time_ns,
        .size = (uint32_t)given->size,
        .index = given->index,
        .name_length = (uint16_t)(prefix_length + own_length),
        .group_length = (uint16_t)group_length,
        .kind = (uint8_t)given->kind,
        .flags = (uint8_t)given->flags,
    };
    if (group_length) {
        memcpy(symbol->name, given->group, group_length);
        symbol->name[group_length] = symbol->name[group_length + 1] = ':';
    }
    memcpy(symbol->name + prefix_length, given->name, own_length + 1);
    int error = given->details ? copy_details(symbol, given->details) : 0;
    if (error)
        pm_symbol_discard(pool, symbol);
    else
        *out = symbol;
    return error;
}

int pm_symbols_new(struct pool *pool, const struct perfmap_symbol *given, size_t count,
                   struct symbol **out) {
    for (size_t i = 0; i < count; i++) {
        int error = new_symbol(pool, &given[i], &out[i]);
        if (error) {
            while (i--)
                pm_symbol_discard(pool, out[i]);
            pm_pool_collect(pool);
            return error;
        }
    }
    return 0;
}

static int copy_extras(struct symbol *copy, const struct symbol *symbol) {
    const struct source *source = symbol_source(symbol);
    const struct unwind *unwind = symbol_unwind(symbol);
    if (pm_symbol_need_extras(copy) < 0 ||
        (source && !(copy->extras->source = malloc(source_size(source)))))
        return -ENOMEM;
    if (source)
        memcpy(copy->extras->source, source, source_size(source));
    return unwind ? pm_unwind_from_rules(&unwind->rules, &copy->extras->unwind) : 0;
}

int pm_symbol_moved(struct pool *pool, const struct symbol *symbol, uintptr_t start,
                    struct symbol **out) {
    struct symbol *moved = pool_allocate(pool, record_size(symbol->name_length));
    if (!moved)
        return -ENOMEM;
    memcpy(moved, symbol, record_size(symbol->name_length));
    moved->start = start;
    moved->time_ns = 0;
    moved->extras = NULL;
    moved->slot = 0;
    moved->traits = SYMBOL_MOVED | (symbol->traits & SYMBOL_FROM_ELF);
    int error = symbol->extras ? copy_extras(moved, symbol) : 0;
    if (error)
        pm_symbol_discard(pool, moved);
    else
        *out = moved;
    return error;
}

void pm_symbol_discard(struct pool *pool, struct symbol *symbol) {
    if (symbol->extras) {
        free(symbol->extras->source);
        pm_unwind_free(symbol->extras->unwind);
        free(symbol->extras);
    }
    pm_pool_discard(pool, symbol, record_size(symbol->name_length));
}
