#include "perfmap/registry.h"

#include <errno.h>

#include "perfmap/base/clock.h"

struct symbol *pm_registry_overlap(const struct registry *registry, uintptr_t start,
                                   uintptr_t end) {
    struct symbol *symbol = pm_index_floor(&registry->symbols, end - 1).value;
    return symbol && symbol_end(symbol) > start ? symbol : NULL;
}

static bool has_room_for_event(struct registry *registry) {
    return buffer_room(&registry->events, sizeof(struct event));
}

static void queue(struct registry *registry, enum event_type type, struct symbol *symbol,
                  uint64_t time_ns) {
    struct event *event = (struct event *)(registry->events.bytes + registry->events.size);
    *event = (struct event){symbol, ++registry->sequence, time_ns, type};
    registry->events.size += sizeof *event;
}

int pm_registry_retire(struct registry *registry, struct symbol *symbol, uint64_t time_ns) {
    if (!has_room_for_event(registry))
        return -ENOMEM;
    pm_index_remove(&registry->symbols, symbol->start);
    registry->live--;
    registry->live_bytes -= symbol->size;
    registry->retired++;
    queue(registry, EVENT_RETIRE, symbol, larger(time_ns, symbol->time_ns));
    return 0;
}

void pm_registry_note_probe(struct registry *registry, struct symbol *symbol) {
    if (has_room_for_event(registry))
        queue(registry, EVENT_PROBE, symbol, monotonic_ns());
}

static int insert_replacing(struct registry *registry, struct symbol *symbol) {
    for (struct symbol *old;
         (old = pm_registry_overlap(registry, symbol->start, symbol_end(symbol)));) {
        symbol->time_ns = larger(symbol->time_ns, old->time_ns + 1);
        if (pm_registry_retire(registry, old, symbol->time_ns) < 0)
            return -ENOMEM;
    }
    return has_room_for_event(registry)
               ? pm_index_insert(&registry->symbols, symbol->start, symbol->size, symbol)
               : -ENOMEM;
}

static int load(struct registry *registry, struct symbol *symbol, uint64_t now_ns) {
    if (!symbol->size) {
        if (pm_registry_overlap(registry, symbol->start, symbol->start + 1)) {
            pm_symbol_discard(registry->symbols.pool, symbol);
            return 0;
        }
        symbol->size = 1;
    }
    if (!symbol->time_ns || symbol->time_ns > now_ns)
        symbol->time_ns = now_ns;
    if (!has_room_for_event(registry) ||
        (!pm_index_append(&registry->symbols, symbol->start, symbol->size, symbol) &&
         insert_replacing(registry, symbol) < 0))
        return -ENOMEM;
    registry->live++;
    registry->live_bytes += symbol->size;
    if (!symbol->index)
        symbol->index = (uint32_t)(registry->live + registry->retired);
    queue(registry, EVENT_LOAD, symbol, symbol->time_ns);
    symbol->sequence = registry->sequence;
    return 0;
}

size_t pm_registry_load(struct registry *registry, struct symbol *const *symbols, size_t count,
                        uint64_t now_ns) {
    size_t done = 0;
    while (done < count && load(registry, symbols[done], now_ns) == 0)
        done++;
    return done;
}
