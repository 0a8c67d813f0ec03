/* The live symbols. A change queues events, and pm_registry_deliver tells everyone of them. */
#pragma once

#include "perfmap/base/address_index.h"
#include "perfmap/symbol.h"

struct library;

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
    uint64_t discarded; /* the retired ones that have been delivered */
};

static inline struct event load_event(struct symbol *symbol) {
    return (struct event){symbol, symbol->sequence, symbol->time_ns, EVENT_LOAD};
}

/* The live symbol that starts last among those that overlap [start, end), or NULL. */
struct symbol *pm_registry_overlap(const struct registry *registry, uintptr_t start, uintptr_t end);

/* Checks and copies the caller's symbols. The array lasts until the next call. */
int pm_registry_prepare(struct library *library, const struct perfmap_symbol *given, size_t count,
                        struct symbol ***out);
/* For symbols that are not, or no longer, live. Frees their installed code too. */
void pm_registry_discard(struct library *library, struct symbol *const *symbols, size_t count);

/* Takes the symbols, also on failure, retires what they overlap, and delivers. */
int pm_registry_publish(struct library *library, struct symbol *const *symbols, size_t count);
int pm_registry_retire(struct library *library, struct symbol *symbol, uint64_t time_ns);
void pm_registry_note_probe(struct registry *registry, struct symbol *symbol);
void pm_registry_deliver(struct library *library, uint64_t now_ns);
void pm_registry_destroy(struct library *library);
