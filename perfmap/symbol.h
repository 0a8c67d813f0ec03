/* The registry's record of one piece of code. */
#pragma once

#include <stubscope/perfmap.h>

#include "perfmap/base/pool.h"

enum symbol_trait {
    SYMBOL_INSTALLED = 1 << 0,
    SYMBOL_PROBEABLE = 1 << 1,
    SYMBOL_ALIASED = 1 << 2, /* probes use a second ELF symbol, in the next slot */
    SYMBOL_UNWIND_LEFT_OUT = 1 << 3,
    SYMBOL_MOVED = 1 << 4,
    SYMBOL_FROM_ELF = 1 << 5, /* its inlined ranges nest, and it has no gap for perf's tables */
};

/* Roughly what a symbol takes beside its code, in memory or in the files. */
enum {
    SYMBOL_OVERHEAD = 128
};

/* Optional parts, allocated apart to keep a plain symbol small. Each may be NULL. */
struct extras {
    struct source *source;
    struct unwind *unwind;
    struct block *block; /* the committed reservation that it shares */
};

struct symbol {
    uintptr_t start;
    uint64_t sequence; /* of its load; 0 before that */
    union {
        uint64_t time_ns;
        uint64_t retired_sequence; /* once it is kept only for forked children */
    };
    struct extras *extras;
    uint32_t size;
    uint32_t index;
    uint32_t slot;     /* its index in its image's symbol table, or 0 */
    uint32_t map_line; /* where its line begins in the perf map */
    uint16_t name_length;
    uint16_t group_length;
    uint8_t kind;
    uint8_t flags;
    uint8_t traits;
    char name[]; /* "group::name" */
};

/* Checks and copies what the caller gave: all of it, or none. */
int pm_symbols_new(struct pool *pool, const struct perfmap_symbol *given, size_t count,
                   struct symbol **out);
/* Makes a record for the same code at another address. */
int pm_symbol_moved(struct pool *pool, const struct symbol *symbol, uintptr_t start,
                    struct symbol **out);
int pm_symbol_need_extras(struct symbol *symbol);
void pm_symbol_discard(struct pool *pool, struct symbol *symbol);

static inline uintptr_t symbol_end(const struct symbol *symbol) {
    return symbol->start + symbol->size;
}

static inline struct source *symbol_source(const struct symbol *symbol) {
    return symbol->extras ? symbol->extras->source : NULL;
}

static inline struct unwind *symbol_unwind(const struct symbol *symbol) {
    return symbol->extras ? symbol->extras->unwind : NULL;
}

static inline struct block *symbol_block(const struct symbol *symbol) {
    return symbol->extras ? symbol->extras->block : NULL;
}
