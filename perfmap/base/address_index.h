/*
 * An ordered map from start addresses to values: a path-compressed trie with sorted leaves. Each
 * change becomes visible by one store, so a reader needs no lock, even in a signal handler that
 * has interrupted the one writer. Such a reader brackets its work with pool_read_begin and _end.
 */
#pragma once

#include "perfmap/base/pool.h"
#include "perfmap/base/vector.h"

struct address_index {
    struct pool *pool;
    _Atomic uintptr_t root;
    /* Where the latest insert went, if that was to the end of a leaf. */
    struct leaf *tail;
    uintptr_t tail_free; /* the end of that entry */
    uintptr_t tail_last; /* the last address that belongs to the leaf */
    uintptr_t gap_end;   /* nothing starts between tail_free and this; 0 if unknown */
};

struct index_item {
    uintptr_t start;
    void *value;       /* NULL: none was found */
    size_t short_size; /* 0 if the size needs over 16 bits */
};

/* The item with the greatest start at or below `address`. */
struct index_item pm_index_floor(const struct address_index *index, uintptr_t address);
/* The value that starts exactly there, or NULL. */
void *pm_index_get(const struct address_index *index, uintptr_t start);

/* `start` must not be in the index. */
int pm_index_insert(struct address_index *index, uintptr_t start, size_t size, void *value);
/* A fast path for code that is laid out in order. True means that it overlapped nothing and was
 * inserted. After false, use pm_index_insert. */
bool pm_index_append(struct address_index *index, uintptr_t start, size_t size, void *value);
/* These two cannot fail. `start` must be in the index. */
void pm_index_replace(struct address_index *index, uintptr_t start, void *value);
void pm_index_remove(struct address_index *index, uintptr_t start);

/* Forgets every item. */
void pm_index_clear(struct address_index *index);

/* Fills `values` from the items that start in [*from, last], in order, and moves *from past them.
 */
size_t pm_index_scan(const struct address_index *index, uintptr_t *from, uintptr_t last,
                     void **values, size_t capacity);

struct index_walk {
    const struct address_index *index;
    uintptr_t from, last;
    size_t next, count;
    void *values[32];
};

static inline void *index_next(struct index_walk *walk) {
    if (walk->next == walk->count) {
        walk->next = 0;
        walk->count = pm_index_scan(walk->index, &walk->from, walk->last, walk->values,
                                    COUNT_OF(walk->values));
    }
    return walk->count ? walk->values[walk->next++] : NULL;
}

/* Visits the values that start in [first, final], in order. The body may remove the current one. */
#define INDEX_EACH_IN(declaration, name, in, first, final)                                  \
    for (struct index_walk name##_walk = {.index = (in), .from = (first), .last = (final)}; \
         name##_walk.index; name##_walk.index = NULL)                                       \
        for (declaration name; ((name) = index_next(&name##_walk));)
#define INDEX_EACH(declaration, name, in) INDEX_EACH_IN (declaration, name, in, 0, UINTPTR_MAX)
