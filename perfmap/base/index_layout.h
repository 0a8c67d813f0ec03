/* The parts of an address index, for its writer and its readers. */
#pragma once

#include "perfmap/base/address_index.h"

enum {
    DIGIT_BITS = 4,
    FANOUT = 1 << DIGIT_BITS,
    LEAF_MAX = 32,
    MERGE_MAX = 12,
    VALUE_BITS = 48
};

/* A leaf's address plus IS_LEAF, a node's address, or 0. */
typedef _Atomic uintptr_t link_t;
enum {
    IS_LEAF = 1
};

/* Linux hands out no address above 48 bits unasked, which leaves 16 for the size. */
struct entry {
    uintptr_t start;
    _Atomic uint64_t packed; /* 0 once removed */
};

/* Entries are only ever appended, emptied or refilled in place. Any other change copies the leaf.
 */
struct leaf {
    _Atomic uint32_t count;
    uint16_t capacity;
    uint16_t live;
    struct entry entries[];
};

/* Covers FANOUT << shift bytes from base, which may be only part of its parent's slot. */
struct node {
    uintptr_t base;
    uintptr_t shift;
    link_t children[FANOUT];
};

#define LOAD(place) atomic_load_explicit(place, memory_order_acquire)
#define STORE(place, value) atomic_store_explicit(place, value, memory_order_release)

static inline uint64_t pack(size_t size, const void *value) {
    return (size >> 16 ? 0 : (uint64_t)size << VALUE_BITS) | (uintptr_t)value;
}

static inline void *value_of(uint64_t packed) {
    return (void *)(packed & (((uint64_t)1 << VALUE_BITS) - 1));
}

static inline struct leaf *leaf_of(uintptr_t link) {
    return (struct leaf *)(link - IS_LEAF);
}

static inline bool is_node(uintptr_t link) {
    return link && !(link & IS_LEAF);
}

static inline size_t leaf_size(size_t capacity) {
    return sizeof(struct leaf) + capacity * sizeof(struct entry);
}

static inline bool covers(const struct node *node, uintptr_t address) {
    return (address - node->base) >> node->shift < FANOUT;
}

static inline link_t *slot_of(struct node *node, uintptr_t address) {
    return &node->children[(address - node->base) >> node->shift];
}

/* Without branches, so that the leaf's cache lines are fetched side by side. */
static inline size_t count_up_to(const struct leaf *leaf, uintptr_t address) {
    size_t below = 0;
    for (size_t i = 0, count = LOAD(&leaf->count); i < count; i++)
        below += leaf->entries[i].start <= address;
    return below;
}
