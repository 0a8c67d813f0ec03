#include "stubgen/catalog.h"

#include <stdlib.h>

#include "stubgen/generator.h"

static struct catalog_slot *slot_of_hash(const struct catalog *catalog, uint64_t hash) {
    return &catalog->slots[(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) % catalog->capacity];
}

static struct catalog_slot *slot_of_symbol(const struct catalog *catalog, const char *symbol) {
    uint64_t hash = 0;
    for (; *symbol; symbol++)
        hash = hash * 131 + (unsigned char)*symbol;
    return slot_of_hash(catalog, hash);
}

void stubgen_catalog_add(struct catalog *catalog, struct stub *stub) {
    catalog->slots[catalog->count++].stub = stub;
    struct catalog_slot *slot = slot_of_symbol(catalog, stub->descriptor.symbol);
    stub->next_by_symbol = slot->by_symbol;
    slot->by_symbol = stub;
    slot = slot_of_hash(catalog, stub->descriptor.begin);
    stub->next_by_begin = slot->by_begin;
    slot->by_begin = stub;
}

bool stubgen_catalog_reserve(struct catalog *catalog, size_t more) {
    if (catalog->count + more <= catalog->capacity)
        return true;
    struct catalog grown = {.capacity = (catalog->count + more) * 2};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < catalog->count; i++)
        stubgen_catalog_add(&grown, catalog->slots[i].stub);
    free(catalog->slots);
    *catalog = grown;
    return true;
}

void stubgen_catalog_done(struct catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++)
        free(catalog->slots[i].stub);
    free(catalog->slots);
}

size_t stubgen_count(const struct stubgen *generator) {
    return generator->catalog.count;
}

const struct stub_descriptor *stubgen_find_index(const struct stubgen *generator, size_t index) {
    if (index == 0 || index > generator->catalog.count)
        return NULL;
    return &generator->catalog.slots[index - 1].stub->descriptor;
}

const struct stub_descriptor *stubgen_find_symbol(const struct stubgen *generator,
                                                  const char *symbol) {
    if (generator->catalog.count == 0 || !symbol)
        return NULL;
    const struct stub *stub = slot_of_symbol(&generator->catalog, symbol)->by_symbol;
    while (stub && strcmp(stub->descriptor.symbol, symbol) != 0)
        stub = stub->next_by_symbol;
    return stub ? &stub->descriptor : NULL;
}

const struct stub_descriptor *stubgen_find_address(const struct stubgen *generator,
                                                   uintptr_t address) {
    struct perfmap_range range;
    if (generator->catalog.count == 0 ||
        perfmap_lookup(generator->perfmap, (const void *)address, &range, NULL, 0) < 0)
        return NULL;
    const struct stub *stub = slot_of_hash(&generator->catalog, (uintptr_t)range.code)->by_begin;
    while (stub && stub->descriptor.begin != (uintptr_t)range.code)
        stub = stub->next_by_begin;
    return stub ? &stub->descriptor : NULL;
}
