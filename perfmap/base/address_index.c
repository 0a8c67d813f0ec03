/* Changing an address index. */
#include <errno.h>

#include "perfmap/base/index_layout.h"

/* Code that starts this soon after the latest is taken to be laid out in order. */
enum {
    NEARBY = 4096
};

/* The sorted entries from which new leaves are built. */
struct entry_list {
    size_t count;
    struct {
        uintptr_t start;
        uint64_t packed;
    } entries[LEAF_MAX + 1];
};

static void add_live_entries(struct entry_list *list, const struct leaf *leaf) {
    for (size_t i = 0, count = LOAD(&leaf->count); i < count; i++) {
        list->entries[list->count].start = leaf->entries[i].start;
        list->entries[list->count].packed = LOAD(&leaf->entries[i].packed);
        list->count += list->entries[list->count].packed != 0;
    }
}

static void leaf_append(struct leaf *leaf, uintptr_t start, uint64_t packed) {
    uint32_t count = LOAD(&leaf->count);
    leaf->entries[count].start = start;
    STORE(&leaf->entries[count].packed, packed);
    leaf->live++;
    STORE(&leaf->count, count + 1);
}

static uintptr_t new_leaf(struct pool *pool, const struct entry_list *list, size_t from, size_t to,
                          size_t spare) {
    size_t capacity = smaller(to - from + spare, LEAF_MAX);
    struct leaf *leaf = pool_allocate_for(pool, POOL_LEAF, leaf_size(capacity));
    if (!leaf)
        return 0;
    *leaf = (struct leaf){.capacity = (uint16_t)capacity};
    for (size_t i = from; i < to; i++)
        leaf_append(leaf, list->entries[i].start, list->entries[i].packed);
    return (uintptr_t)leaf + IS_LEAF;
}

/* The narrowest node in which the two addresses fall into different slots. */
static struct node *new_node(struct pool *pool, uintptr_t a, uintptr_t b) {
    struct node *node = pool_allocate_for(pool, POOL_NODE, sizeof *node);
    if (node) {
        uintptr_t shift = align_down(63 - __builtin_clzll(a ^ b), DIGIT_BITS);
        *node = (struct node){.base = align_down(a >> shift, FANOUT) << shift, .shift = shift};
    }
    return node;
}

static void discard(struct pool *pool, uintptr_t link) {
    if (link & IS_LEAF) {
        pm_pool_discard(pool, leaf_of(link), leaf_size(leaf_of(link)->capacity));
    } else if (link) {
        struct node *node = (struct node *)link;
        for (size_t i = 0; i < FANOUT; i++)
            discard(pool, LOAD(&node->children[i]));
        pm_pool_discard(pool, node, sizeof *node);
    }
}

static uintptr_t new_subtree(struct pool *pool, const struct entry_list *list, size_t spare) {
    if (list->count <= LEAF_MAX)
        return new_leaf(pool, list, 0, list->count, spare);
    struct node *node = new_node(pool, list->entries[0].start, list->entries[LEAF_MAX].start);
    for (size_t from = 0, to = 0; node && from < list->count; from = to) {
        link_t *slot = slot_of(node, list->entries[from].start);
        while (to < list->count && slot_of(node, list->entries[to].start) == slot)
            to++;
        STORE(slot, new_leaf(pool, list, from, to, 0));
        if (!LOAD(slot)) {
            discard(pool, (uintptr_t)node);
            return 0;
        }
    }
    return (uintptr_t)node;
}

static bool swap_in(struct pool *pool, link_t *slot, uintptr_t link) {
    uintptr_t old = LOAD(slot);
    if (link) {
        STORE(slot, link);
        discard(pool, old);
    }
    return link != 0;
}

/* Stops at a leaf, an empty slot, or a node that does not cover the address. */
static link_t *descend(struct address_index *index, uintptr_t address, link_t **parent_slot) {
    link_t *slot = &index->root;
    *parent_slot = NULL;
    for (uintptr_t link; is_node(link = LOAD(slot)) && covers((struct node *)link, address);) {
        *parent_slot = slot;
        slot = slot_of((struct node *)link, address);
    }
    return slot;
}

static bool insert_in_place(struct leaf *leaf, uintptr_t start, uint64_t packed) {
    size_t below = count_up_to(leaf, start);
    if (below && leaf->entries[below - 1].start == start) {
        STORE(&leaf->entries[below - 1].packed, packed);
        leaf->live++;
        return true;
    }
    if (below < LOAD(&leaf->count) || below == leaf->capacity)
        return false;
    leaf_append(leaf, start, packed);
    return true;
}

static bool insert_at(struct address_index *index, link_t *slot, uintptr_t start, uint64_t packed) {
    uintptr_t link = LOAD(slot);
    if (is_node(link)) {
        uintptr_t base = ((struct node *)link)->base;
        struct node *node = new_node(index->pool, base, start);
        if (!node)
            return false;
        STORE(slot_of(node, base), link);
        STORE(slot, (uintptr_t)node);
        return insert_at(index, slot_of(node, start), start, packed);
    }
    if (link && insert_in_place(leaf_of(link), start, packed))
        return true;

    struct entry_list list;
    list.count = 0;
    if (link)
        add_live_entries(&list, leaf_of(link));
    size_t at = list.count++;
    for (; at > 0 && list.entries[at - 1].start > start; at--)
        list.entries[at] = list.entries[at - 1];
    list.entries[at].start = start;
    list.entries[at].packed = packed;
    /* Code laid out in order will fill a new leaf about as it filled the one before. */
    bool in_order = index->tail && at + 1 == list.count;
    size_t spare = !in_order ? 0 : link ? list.count / 2 + 1 : index->tail->live + 1U;
    return swap_in(index->pool, slot, new_subtree(index->pool, &list, spare));
}

int pm_index_insert(struct address_index *index, uintptr_t start, size_t size, void *value) {
    link_t *parent_slot;
    link_t *slot = descend(index, start, &parent_slot);
    bool done = insert_at(index, slot, start, pack(size, value));
    index->tail = NULL;
    index->gap_end = 0;
    if (!done)
        return -ENOMEM;
    if (is_node(LOAD(slot)))
        slot = descend(index, start, &parent_slot);
    struct leaf *leaf = leaf_of(LOAD(slot));
    if (leaf->entries[LOAD(&leaf->count) - 1].start == start) {
        const struct node *parent = parent_slot ? (struct node *)LOAD(parent_slot) : NULL;
        index->tail = leaf;
        index->tail_free = start + size;
        index->tail_last = parent ? start | (((uintptr_t)1 << parent->shift) - 1) : UINTPTR_MAX;
    }
    return 0;
}

static uintptr_t first_start_from(const struct address_index *index, uintptr_t from) {
    void *value;
    return pm_index_scan(index, &from, UINTPTR_MAX, &value, 1) ? from - 1 : UINTPTR_MAX;
}

__attribute__((noinline)) static bool append_by_insert(struct address_index *index, uintptr_t start,
                                                       size_t size, void *value) {
    if (!index->gap_end && start - index->tail_free < NEARBY)
        index->gap_end = first_start_from(index, index->tail_free);
    uintptr_t gap_end = index->gap_end;
    if (start + size > gap_end || pm_index_insert(index, start, size, value) < 0)
        return false;
    index->gap_end = gap_end;
    return true;
}

bool pm_index_append(struct address_index *index, uintptr_t start, size_t size, void *value) {
    struct leaf *leaf = index->tail;
    if (!leaf || start < index->tail_free)
        return false;
    if (start + size > index->gap_end || start > index->tail_last ||
        LOAD(&leaf->count) == leaf->capacity)
        return append_by_insert(index, start, size, value);
    leaf_append(leaf, start, pack(size, value));
    index->tail_free = start + size;
    return true;
}

void pm_index_replace(struct address_index *index, uintptr_t start, void *value) {
    link_t *parent_slot;
    struct leaf *leaf = leaf_of(LOAD(descend(index, start, &parent_slot)));
    struct entry *entry = &leaf->entries[count_up_to(leaf, start) - 1];
    STORE(&entry->packed, pack(LOAD(&entry->packed) >> VALUE_BITS, value));
}

/* Replaces a node by its only child, or by one leaf if it holds little. */
static void shrink_node(struct pool *pool, link_t *slot) {
    struct node *node = (struct node *)LOAD(slot);
    size_t children = 0, live = 0;
    uintptr_t last = 0;
    for (size_t i = 0; i < FANOUT; i++) {
        uintptr_t child = LOAD(&node->children[i]);
        if (child) {
            children++;
            live += is_node(child) ? LEAF_MAX : leaf_of(child)->live;
            last = child;
        }
    }
    if (children <= 1) {
        STORE(slot, last);
        pm_pool_discard(pool, node, sizeof *node);
    } else if (live <= MERGE_MAX) {
        struct entry_list list = {0};
        for (size_t i = 0; i < FANOUT; i++)
            if (LOAD(&node->children[i]))
                add_live_entries(&list, leaf_of(LOAD(&node->children[i])));
        swap_in(pool, slot, new_subtree(pool, &list, 0));
    }
}

void pm_index_remove(struct address_index *index, uintptr_t start) {
    link_t *parent_slot;
    link_t *slot = descend(index, start, &parent_slot);
    uintptr_t link = LOAD(slot);
    struct leaf *leaf = leaf_of(link);
    STORE(&leaf->entries[count_up_to(leaf, start) - 1].packed, 0);
    index->tail = NULL;
    if (--leaf->live > leaf->capacity / 3)
        return;
    if (leaf->live == 0) {
        STORE(slot, 0);
        discard(index->pool, link);
    } else {
        struct entry_list list = {0};
        add_live_entries(&list, leaf);
        swap_in(index->pool, slot, new_subtree(index->pool, &list, 0));
    }
    if (parent_slot)
        shrink_node(index->pool, parent_slot);
}

void pm_index_clear(struct address_index *index) {
    discard(index->pool, atomic_exchange(&index->root, 0));
    index->tail = NULL;
}
