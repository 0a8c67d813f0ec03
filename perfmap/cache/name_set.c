#include "perfmap/cache/name_set.h"

#include <stdlib.h>
#include <string.h>

/* An entry is a slot below some bits of its name's hash. */
enum {
    SLOT_BITS = 20,
    SLOT_MASK = (1 << SLOT_BITS) - 1,
    FIRST_CAPACITY = 256
};

static uint64_t mix(uint64_t hash, uint64_t word) {
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_of(const char *name, size_t length) {
    uint64_t hash = length, word = 0;
    if (length < sizeof word) {
        memcpy(&word, name, length);
        return mix(mix(hash, word), 0);
    }
    for (size_t at = 0; at + sizeof word < length; at += sizeof word) {
        memcpy(&word, name + at, sizeof word);
        hash = mix(hash, word);
    }
    memcpy(&word, name + length - sizeof word, sizeof word);
    return mix(mix(hash, word), 0);
}

static const char *name_of(struct symbol_tables tables, uint32_t entry) {
    return tables.strings + tables.symbols[entry & SLOT_MASK].st_name;
}

static inline bool insert(struct name_set *set, struct symbol_tables tables, uint32_t slot,
                          const char *name, size_t length) {
    uint64_t hash = hash_of(name, length);
    uint32_t tag = (uint32_t)(hash >> 32) & ~(uint32_t)SLOT_MASK;
    for (size_t at = hash;; at++) {
        uint32_t *entry = &set->entries[at & (set->capacity - 1)];
        if (!*entry) {
            *entry = tag | slot;
            set->count++;
            return true;
        }
        if ((*entry & ~(uint32_t)SLOT_MASK) == tag && strcmp(name_of(tables, *entry), name) == 0)
            return false;
    }
}

/* Reads the table in order, which is quicker than following the old entries. */
static bool grow(struct name_set *set, struct symbol_tables tables, uint32_t slots) {
    struct name_set grown = {.capacity = set->capacity ? 4 * set->capacity : FIRST_CAPACITY};
    while (grown.capacity < 2 * (size_t)slots)
        grown.capacity *= 2;
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (uint32_t slot = 1; slot < slots; slot++)
        insert(&grown, tables, slot, name_of(tables, slot), strlen(name_of(tables, slot)));
    pm_name_set_free(set);
    *set = grown;
    return true;
}

bool pm_name_set_add(struct name_set *set, struct symbol_tables tables, uint32_t slot,
                     const char *name, size_t length) {
    if (slot > SLOT_MASK || (set->count >= set->capacity / 2 && !grow(set, tables, slot)))
        return false;
    return insert(set, tables, slot, name, length);
}

void pm_name_set_prefetch(const struct name_set *set, const char *name, size_t length) {
    if (set->capacity)
        __builtin_prefetch(&set->entries[hash_of(name, length) & (set->capacity - 1)], 1);
}

void pm_name_set_free(struct name_set *set) {
    free(set->entries);
    *set = (struct name_set){0};
}
