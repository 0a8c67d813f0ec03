#include "profile/model/span_set.h"

#include <string.h>

#define BLOCK_SPANS 255

/* Never empty while it is in a set. */
struct block {
    unsigned count;
    struct span *spans[BLOCK_SPANS];
};

static unsigned block_count(const struct span_set *set) {
    return set->blocks ? set->blocks->len : 0;
}

static struct block *block_at(const struct span_set *set, unsigned index) {
    return g_ptr_array_index(set->blocks, index);
}

void span_set_clear(struct span_set *set) {
    struct span_cursor cursor = {.set = set};
    for (struct span *span; (span = span_cursor_next(&cursor));)
        g_free(span);
    g_clear_pointer(&set->blocks, g_ptr_array_unref);
    set->count = 0;
}

struct span_cursor span_set_seek(const struct span_set *set, const struct span *key,
                                 span_before *before) {
    struct span_cursor cursor = {.set = set};
    if (!set->count)
        return cursor;
    for (unsigned end = block_count(set); end - cursor.block > 1;) {
        unsigned middle = (cursor.block + end) / 2;
        if (before(key, block_at(set, middle)->spans[0]))
            end = middle;
        else
            cursor.block = middle;
    }
    const struct block *block = block_at(set, cursor.block);
    for (unsigned end = block->count; cursor.slot < end;) {
        unsigned middle = (cursor.slot + end) / 2;
        if (before(key, block->spans[middle]))
            end = middle;
        else
            cursor.slot = middle + 1;
    }
    return cursor;
}

struct span *span_cursor_next(struct span_cursor *cursor) {
    for (; cursor->block < block_count(cursor->set); cursor->block++, cursor->slot = 0) {
        const struct block *block = block_at(cursor->set, cursor->block);
        if (cursor->slot < block->count)
            return block->spans[cursor->slot++];
    }
    return NULL;
}

struct span *span_cursor_previous(struct span_cursor *cursor) {
    if (!cursor->slot) {
        if (!cursor->block)
            return NULL;
        cursor->slot = block_at(cursor->set, --cursor->block)->count;
    }
    return block_at(cursor->set, cursor->block)->spans[--cursor->slot];
}

/* Code mostly comes in ascending order, so a split at the set's end leaves a full block behind. */
static void split(struct span_set *set, struct span_cursor *at) {
    struct block *full = block_at(set, at->block);
    bool appending = at->block + 1 == block_count(set) && at->slot == BLOCK_SPANS;
    struct block *upper = g_new(struct block, 1);
    full->count = appending ? BLOCK_SPANS : BLOCK_SPANS / 2;
    upper->count = BLOCK_SPANS - full->count;
    memcpy(upper->spans, full->spans + full->count, upper->count * sizeof *upper->spans);
    g_ptr_array_insert(set->blocks, (int)at->block + 1, upper);
    if (at->slot >= full->count) {
        at->block++;
        at->slot -= full->count;
    }
}

void span_set_insert(struct span_set *set, struct span *span, span_before *before) {
    struct span_cursor at = span_set_seek(set, span, before);
    if (!set->blocks)
        set->blocks = g_ptr_array_new_with_free_func(g_free);
    if (!set->count)
        g_ptr_array_add(set->blocks, g_new0(struct block, 1));
    if (block_at(set, at.block)->count == BLOCK_SPANS)
        split(set, &at);
    struct block *block = block_at(set, at.block);
    struct span **slot = block->spans + at.slot;
    memmove(slot + 1, slot, (block->count++ - at.slot) * sizeof *slot);
    *slot = span;
    set->count++;
}

/* Joining thin neighbours keeps memory in step with the count, whatever is removed. */
static void join_with_next(struct span_set *set, unsigned index) {
    if (index + 1 >= block_count(set))
        return;
    struct block *block = block_at(set, index);
    const struct block *next = block_at(set, index + 1);
    if (block->count + next->count > BLOCK_SPANS / 2)
        return;
    memcpy(block->spans + block->count, next->spans, next->count * sizeof *next->spans);
    block->count += next->count;
    g_ptr_array_remove_index(set->blocks, index + 1);
}

void span_set_remove(struct span_set *set, const struct span *span, span_before *before) {
    struct span_cursor at = span_set_seek(set, span, before);
    struct block *block = block_at(set, at.block);
    struct span **behind = block->spans + at.slot;
    memmove(behind - 1, behind, (block->count-- - at.slot) * sizeof *behind);
    set->count--;
    if (!block->count)
        g_ptr_array_remove_index(set->blocks, at.block);
    else
        join_with_next(set, at.block);
    if (at.block)
        join_with_next(set, at.block - 1);
}

void span_set_remove_if(struct span_set *set, span_predicate *predicate, void *context) {
    if (!set->count)
        return;
    /* Survivors pack into the leading blocks; a block is refilled only from a copy of it. */
    size_t kept = 0;
    for (unsigned index = 0; index < block_count(set); index++) {
        const struct block block = *block_at(set, index);
        for (unsigned slot = 0; slot < block.count; slot++) {
            if (predicate(block.spans[slot], context))
                continue;
            struct block *target = block_at(set, (unsigned)(kept / BLOCK_SPANS));
            target->count = (unsigned)(kept++ % BLOCK_SPANS) + 1;
            target->spans[target->count - 1] = block.spans[slot];
        }
    }
    set->count = kept;
    g_ptr_array_set_size(set->blocks, (int)((kept + BLOCK_SPANS - 1) / BLOCK_SPANS));
}
