/* Reading an address index. */
#include "perfmap/base/index_layout.h"

static inline struct index_item floor_in(const struct leaf *leaf, uintptr_t address) {
    /* The entries need not wait for the count. */
    __builtin_prefetch((const char *)leaf + 64);
    __builtin_prefetch((const char *)leaf + 128);
    for (size_t i = count_up_to(leaf, address); i-- > 0;) {
        uint64_t packed = LOAD(&leaf->entries[i].packed);
        if (packed)
            return (struct index_item){leaf->entries[i].start, value_of(packed),
                                       packed >> VALUE_BITS};
    }
    return (struct index_item){0};
}

static struct index_item floor_under(uintptr_t link, uintptr_t address) {
    if (link & IS_LEAF)
        return floor_in(leaf_of(link), address);
    if (link && address >= ((const struct node *)link)->base) {
        const struct node *node = (const struct node *)link;
        for (size_t i = smaller((address - node->base) >> node->shift, FANOUT - 1) + 1; i-- > 0;) {
            struct index_item item = floor_under(LOAD(&node->children[i]), address);
            if (item.value)
                return item;
        }
    }
    return (struct index_item){0};
}

struct index_item pm_index_floor(const struct address_index *index, uintptr_t address) {
    /* The leaf that covers the address nearly always has the answer. */
    uintptr_t root = LOAD(&index->root), link = root;
    while (is_node(link) && covers((const struct node *)link, address))
        link = LOAD(slot_of((struct node *)link, address));
    struct index_item item =
        link & IS_LEAF ? floor_in(leaf_of(link), address) : (struct index_item){0};
    return item.value ? item : floor_under(root, address);
}

void *pm_index_get(const struct address_index *index, uintptr_t start) {
    struct index_item item = pm_index_floor(index, start);
    return item.start == start ? item.value : NULL;
}

struct scan {
    uintptr_t from, last;
    void **values;
    size_t count, capacity;
};

static void scan_under(uintptr_t link, struct scan *scan) {
    if (link & IS_LEAF) {
        const struct leaf *leaf = leaf_of(link);
        for (size_t i = 0; i < LOAD(&leaf->count) && scan->count < scan->capacity; i++) {
            const struct entry *entry = &leaf->entries[i];
            if (entry->start >= scan->from && entry->start <= scan->last && LOAD(&entry->packed)) {
                scan->values[scan->count++] = value_of(LOAD(&entry->packed));
                scan->from = entry->start + 1;
            }
        }
    } else if (link && ((const struct node *)link)->base <= scan->last) {
        const struct node *node = (const struct node *)link;
        size_t first = scan->from > node->base ? (scan->from - node->base) >> node->shift : 0;
        for (size_t i = first; i < FANOUT && scan->count < scan->capacity; i++)
            scan_under(LOAD(&node->children[i]), scan);
    }
}

size_t pm_index_scan(const struct address_index *index, uintptr_t *from, uintptr_t last,
                     void **values, size_t capacity) {
    struct scan scan = {*from, last, values, 0, capacity};
    scan_under(LOAD(&index->root), &scan);
    *from = scan.from;
    return scan.count;
}
