/* A sorted set of spans in blocks of pointers. At some 12 bytes an entry it takes a quarter of
 * GTree's memory, which decides whether a million symbols fit the daemon's budget. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct span;

typedef bool span_before(const struct span *a, const struct span *b);
typedef bool span_predicate(struct span *span, void *context);

/* Zero is an empty set. All calls on one set take the same order. */
struct span_set {
    GPtrArray *blocks;
    size_t count;
};

struct span_cursor {
    const struct span_set *set;
    unsigned block;
    unsigned slot;
};

/* Frees the spans too. */
void span_set_clear(struct span_set *set);
void span_set_insert(struct span_set *set, struct span *span, span_before *before);
/* The span must be in the set, and equal to no other. */
void span_set_remove(struct span_set *set, const struct span *span, span_before *before);
/* Takes out each span for which the predicate holds. The predicate may free those. */
void span_set_remove_if(struct span_set *set, span_predicate *predicate, void *context);

/* A cursor stands between two spans: here, behind the last that does not come after the key. */
struct span_cursor span_set_seek(const struct span_set *set, const struct span *key,
                                 span_before *before);
/* Each steps over one span and returns it, or returns NULL at the end. */
struct span *span_cursor_next(struct span_cursor *cursor);
struct span *span_cursor_previous(struct span_cursor *cursor);
