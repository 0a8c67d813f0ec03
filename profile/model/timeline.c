#include "profile/model/timeline.h"

/* A search of a large set misses the processor's cache at most steps, and samples ask for the same
 * places again and again. So such a set has a slot for each so many bytes of addresses. */
#define RECENT_SPANS_MIN 1024
#define RECENT_SLOTS 16384
#define RECENT_SLOT_BYTES 128

static bool lower_address(const struct span *a, const struct span *b) {
    return a->address < b->address;
}

/* The highest bit in which the span's addresses differ from the one just before it. */
static unsigned pivot_level(const struct span *span) {
    uint64_t last = span->address + span->size - 1;
    uint64_t before = span->address ? span->address - 1 : 0;
    return 63 - (unsigned)__builtin_clzll((before ^ last) | 1);
}

static uint64_t pivot_near(uint64_t address, unsigned level) {
    return (address >> level | 1) << level;
}

static uint64_t pivot(const struct span *span) {
    return pivot_near(span->address + span->size - 1, pivot_level(span));
}

static bool lower_pivot_then_earlier(const struct span *a, const struct span *b) {
    uint64_t first = pivot(a);
    uint64_t second = pivot(b);
    return first != second ? first < second : a->since < b->since;
}

static bool covers(const struct span *span, uint64_t address) {
    return address - span->address < span->size;
}

void timeline_clear(struct timeline *timeline) {
    span_set_clear(&timeline->live);
    span_set_clear(&timeline->ended);
    g_free(timeline->recent);
    *timeline = (struct timeline){0};
}

struct span *timeline_overlap(const struct timeline *timeline, uint64_t address, uint64_t size) {
    struct span_cursor above =
        span_set_seek(&timeline->live, &(struct span){.address = address}, lower_address);
    struct span_cursor below = above;
    struct span *span = span_cursor_previous(&below);
    if (span && covers(span, address))
        return span;
    span = span_cursor_next(&above);
    return span && span->address - address < size ? span : NULL;
}

void timeline_begin(struct timeline *timeline, struct span *span) {
    span->until = TIME_NEVER;
    span_set_insert(&timeline->live, span, lower_address);
}

static const struct span **recent_slot(const struct timeline *timeline, uint64_t address) {
    return &timeline->recent[address / RECENT_SLOT_BYTES % RECENT_SLOTS];
}

static const struct span *live_at(struct timeline *timeline, uint64_t address) {
    if (!timeline->recent && timeline->live.count < RECENT_SPANS_MIN)
        return timeline_overlap(timeline, address, 1);
    timeline->recent = timeline->recent ?: g_new0(const struct span *, RECENT_SLOTS);
    const struct span **slot = recent_slot(timeline, address);
    if (!*slot || !covers(*slot, address))
        *slot = timeline_overlap(timeline, address, 1);
    return *slot;
}

static void remove_live(struct timeline *timeline, const struct span *span) {
    span_set_remove(&timeline->live, span, lower_address);
    uint64_t slots = MIN(span->size / RECENT_SLOT_BYTES + 2, RECENT_SLOTS);
    for (uint64_t i = 0; timeline->recent && i < slots; i++)
        *recent_slot(timeline, span->address + i * RECENT_SLOT_BYTES) = NULL;
}

void timeline_end(struct timeline *timeline, struct span *span, uint64_t time) {
    remove_live(timeline, span);
    span->until = MIN(MAX(time, span->since), TIME_NEVER - 1);
    span_set_insert(&timeline->ended, span, lower_pivot_then_earlier);
    uint64_t *longest = &timeline->longest[pivot_level(span)];
    *longest = MAX(*longest, span->size);
}

void timeline_drop(struct timeline *timeline, struct span *span) {
    remove_live(timeline, span);
    g_free(span);
}

/* Finds the pivot of one level under which spans at the address would be filed, if any could be. */
static bool pivot_within_reach(const struct timeline *timeline, uint64_t address, unsigned level,
                               uint64_t *found) {
    *found = pivot_near(address, level);
    uint64_t distance = address > *found ? address - *found : *found - address;
    return distance < timeline->longest[level];
}

static struct span_cursor seek_ended(const struct timeline *timeline, uint64_t at, uint64_t time) {
    const struct span key = {.address = at, .size = 1, .since = time};
    return span_set_seek(&timeline->ended, &key, lower_pivot_then_earlier);
}

const struct span *timeline_find(const struct timeline *timeline, uint64_t address, uint64_t time) {
    const struct span *found = live_at((struct timeline *)timeline, address);
    if (found && found->since <= time)
        return found;
    found = NULL;
    for (unsigned level = 0; timeline->ended.count && level < PIVOT_LEVELS; level++) {
        uint64_t at;
        if (!pivot_within_reach(timeline, address, level, &at))
            continue;
        struct span_cursor cursor = seek_ended(timeline, at, time);
        const struct span *span = span_cursor_previous(&cursor);
        /* Lives overlap where a producer dates a load back. The later load knows better. */
        if (span && covers(span, address) && span->since <= time && time < span->until &&
            (!found || span->since > found->since))
            found = span;
    }
    return found;
}

void timeline_visit(const struct timeline *timeline, uint64_t address, struct time_range range,
                    span_visitor *visit, void *context) {
    const struct span *span = timeline_overlap(timeline, address, 1);
    if (span && span->since <= range.to && !visit(span, context))
        return;
    for (unsigned level = 0; timeline->ended.count && level < PIVOT_LEVELS; level++) {
        uint64_t at;
        if (!pivot_within_reach(timeline, address, level, &at))
            continue;
        struct span_cursor cursor = seek_ended(timeline, at, range.to);
        while ((span = span_cursor_previous(&cursor)) && pivot(span) == at &&
               span->until >= range.from)
            if (covers(span, address) && !visit(span, context))
                return;
    }
}
