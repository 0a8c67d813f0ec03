#include "v8/agent/sweep.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/base/vector.h"

#define SWEEP_FROM 65536

struct entry {
    uintptr_t address : 63;
    uintptr_t is_function : 1;
};

static VECTOR(struct entry) entries;
static size_t limit = SWEEP_FROM;

static int compare(const void *one, const void *other) {
    const struct entry *a = one, *b = other;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : (int)a->is_function - (int)b->is_function;
}

static bool is_live(struct perfmap *map, struct entry entry) {
    const void *address = (const void *)(uintptr_t)entry.address;
    struct perfmap_range range;
    int error = entry.is_function ? perfmap_lookup_function(map, entry.address, &range, NULL, 0)
                                  : perfmap_lookup(map, address, &range, NULL, 0);
    return !error && range.code == address;
}

static void sweep(struct perfmap *map) {
    qsort(entries.items, entries.count, sizeof *entries.items, compare);
    uintptr_t page_size = (uintptr_t)getpagesize(), page = 0;
    bool is_unmapped = false;
    size_t kept = 0;
    for (size_t i = 0; i < entries.count; i++) {
        struct entry entry = entries.items[i];
        uintptr_t address = entry.address;
        if ((kept && compare(&entry, &entries.items[kept - 1]) == 0) || !is_live(map, entry))
            continue;
        if (address - page >= page_size) {
            page = address & -page_size;
            is_unmapped = msync((void *)page, 1, MS_ASYNC) != 0 && errno == ENOMEM;
        }
        if (!is_unmapped)
            entries.items[kept++] = entry;
        else if (entry.is_function)
            perfmap_retire_function(map, address, 0);
        else
            perfmap_retire(map, (const void *)address);
    }
    entries.count = kept;
    limit = kept + (kept > SWEEP_FROM ? kept : SWEEP_FROM);
}

void sweep_track(struct perfmap *map, uintptr_t address, bool is_function) {
    VECTOR_APPEND(entries, (struct entry){address & INTPTR_MAX, is_function});
    if (entries.count >= limit)
        sweep(map);
}
