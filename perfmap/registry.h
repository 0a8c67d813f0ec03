/* The live symbols. Each change queues an event, which the caller then delivers. */
#pragma once

#include "perfmap/base/address_index.h"
#include "perfmap/symbol.h"

enum event_type {
    EVENT_LOAD,
    EVENT_RETIRE,
    EVENT_PROBE, /* the symbol gained or lost its probe point */
};

struct event {
    struct symbol *symbol;
    uint64_t sequence;
    uint64_t time_ns;
    enum event_type type;
};

struct registry {
    struct address_index symbols;
    struct buffer events;
    uint64_t sequence;
    uint64_t live;
    uint64_t live_bytes;
    uint64_t retired;
};

static inline struct event load_event(struct symbol *symbol) {
    return (struct event){symbol, symbol->sequence, symbol->time_ns, EVENT_LOAD};
}

/* The live symbol that starts last among those that overlap [start, end), or NULL. */
struct symbol *pm_registry_overlap(const struct registry *registry, uintptr_t start, uintptr_t end);

/* Takes the symbols in turn and retires what they overlap. Returns how many it took, which is less
 * than `count` if memory ran out. */
size_t pm_registry_load(struct registry *registry, struct symbol *const *symbols, size_t count,
                        uint64_t now_ns);
/* The symbol then belongs to its event. */
int pm_registry_retire(struct registry *registry, struct symbol *symbol, uint64_t time_ns);
void pm_registry_note_probe(struct registry *registry, struct symbol *symbol);
