/* Address ranges that come and go, found by address and time.
 *
 * Live spans are disjoint, so they sort by address. An ended span is filed under its pivot, the
 * most aligned address in it. Spans with one pivot overlap, so their lives do not, and they sort by
 * time. An address has at most 64 pivots above it: no amount of reuse makes a search linear. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/model/span_set.h"

#define TIME_NEVER UINT64_MAX
/* As a time to ask for: whatever is live. */
#define TIME_LATEST (TIME_NEVER - 1)
#define PIVOT_LEVELS 64

/* Both ends belong to it. */
struct time_range {
    uint64_t from;
    uint64_t to;
};
#define ALL_TIME ((struct time_range){0, TIME_LATEST})

static inline struct time_range time_range_common(struct time_range a, struct time_range b) {
    return (struct time_range){MAX(a.from, b.from), MIN(a.to, b.to)};
}

/* The first member of whatever a timeline holds. */
struct span {
    uint64_t address;
    uint64_t size;  /* not 0, and address + size does not wrap */
    uint64_t since; /* the first moment of its life */
    uint64_t until; /* the first moment after it, or TIME_NEVER */
};

/* Zero is an empty timeline. It owns its spans, which come from g_malloc. */
struct timeline {
    struct span_set live;
    struct span_set ended;
    uint64_t longest[PIVOT_LEVELS]; /* among ended spans, by the alignment of their pivot */
    const struct span **recent;     /* live spans that timeline_find has found; may be NULL */
};

/* Returns false to end the walk. */
typedef bool span_visitor(const struct span *span, void *context);

void timeline_clear(struct timeline *timeline);

/* The lowest live span that shares a byte with the range, or NULL. */
struct span *timeline_overlap(const struct timeline *timeline, uint64_t address, uint64_t size);

/* The span must overlap no live one. */
void timeline_begin(struct timeline *timeline, struct span *span);
void timeline_end(struct timeline *timeline, struct span *span, uint64_t time);
/* Frees a live span, and leaves no trace of it. */
void timeline_drop(struct timeline *timeline, struct span *span);

/* Not thread-safe. */
const struct span *timeline_find(const struct timeline *timeline, uint64_t address, uint64_t time);

/* Visits each span that held the address at a time in the range, or ended just as the range begins.
 * The live one comes first. */
void timeline_visit(const struct timeline *timeline, uint64_t address, struct time_range range,
                    span_visitor *visit, void *context);
