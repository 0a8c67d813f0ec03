#include "perfmap/registry.h"

#include <errno.h>

#include "perfmap/files/process.h"
#include "perfmap/library.h"
#include "perfmap/sinks/sink.h"

struct symbol *pm_registry_overlap(const struct registry *registry, uintptr_t start,
                                   uintptr_t end) {
    struct symbol *symbol = pm_index_floor(&registry->symbols, end - 1).value;
    return symbol && symbol_end(symbol) > start ? symbol : NULL;
}

int pm_registry_prepare(struct library *library, const struct perfmap_symbol *given, size_t count,
                        struct symbol ***out) {
    if ((count && !given) || count > INT32_MAX)
        return -EINVAL;
    pm_buffer_reset(&library->batch);
    struct symbol **symbols = (void *)buffer_room(&library->batch, count * sizeof *symbols);
    if (!symbols)
        return -ENOMEM;
    *out = symbols;
    return pm_symbols_new(&library->pool, given, count, symbols);
}

static void discard(struct library *library, struct symbol *symbol) {
    if (symbol->traits & SYMBOL_INSTALLED)
        pm_cache_retire(&library->cache, symbol, library->registry.sequence);
    else
        pm_symbol_discard(&library->pool, symbol);
}

void pm_registry_discard(struct library *library, struct symbol *const *symbols, size_t count) {
    for (size_t i = 0; i < count; i++)
        discard(library, symbols[i]);
    pm_pool_collect(&library->pool);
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

int pm_registry_retire(struct library *library, struct symbol *symbol, uint64_t time_ns) {
    struct registry *registry = &library->registry;
    if (!has_room_for_event(registry))
        return -ENOMEM;
    pm_index_remove(&registry->symbols, symbol->start);
    pm_unwinders_remove(&library->unwinders, symbol);
    if (library->adoption.page_count)
        pm_adoption_unname(library, symbol);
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

static int displace(struct library *library, struct symbol *symbol) {
    struct registry *registry = &library->registry;
    for (struct symbol *old;
         (old = pm_registry_overlap(registry, symbol->start, symbol_end(symbol)));) {
        symbol->time_ns = larger(symbol->time_ns, old->time_ns + 1);
        if (pm_registry_retire(library, old, symbol->time_ns) < 0)
            return -ENOMEM;
    }
    return has_room_for_event(registry)
               ? pm_index_insert(&registry->symbols, symbol->start, symbol->size, symbol)
               : -ENOMEM;
}

static int load(struct library *library, struct symbol *symbol, uint64_t now_ns) {
    struct registry *registry = &library->registry;
    if (!symbol->size) {
        if (pm_registry_overlap(registry, symbol->start, symbol->start + 1)) {
            discard(library, symbol);
            return 0;
        }
        symbol->size = 1;
    }
    if (!symbol->time_ns || symbol->time_ns > now_ns)
        symbol->time_ns = now_ns;
    if (!has_room_for_event(registry) ||
        (!pm_index_append(&registry->symbols, symbol->start, symbol->size, symbol) &&
         displace(library, symbol) < 0))
        return -ENOMEM;
    registry->live++;
    registry->live_bytes += symbol->size;
    if (!symbol->index)
        symbol->index = (uint32_t)(registry->live + registry->retired);
    queue(registry, EVENT_LOAD, symbol, symbol->time_ns);
    symbol->sequence = registry->sequence;
    if (library->adoption.page_count)
        pm_adoption_name(library, symbol);
    if (symbol_unwind(symbol) && pm_unwinders_add(&library->unwinders, symbol) < 0)
        pm_report(library, 0, -ENOMEM, symbol->name, "exceptions cannot pass through it");
    return 0;
}

int pm_registry_publish(struct library *library, struct symbol *const *symbols, size_t count) {
    uint64_t now_ns = monotonic_ns();
    size_t done = 0;
    while (done < count && load(library, symbols[done], now_ns) == 0)
        done++;
    pm_registry_deliver(library, now_ns);
    if (done == count)
        return 0;
    pm_registry_discard(library, symbols + done, count - done);
    return -ENOMEM;
}

void pm_registry_deliver(struct library *library, uint64_t now_ns) {
    struct registry *registry = &library->registry;
    struct change change = {(const struct event *)registry->events.bytes,
                            registry->events.size / sizeof(struct event), now_ns};
    pm_unwinders_commit(&library->unwinders);
    pm_sinks_write(library, &change);
    pm_listeners_notify(library, change.events, change.count);
    for (size_t i = 0; registry->retired != registry->discarded && i < change.count; i++)
        if (change.events[i].type == EVENT_RETIRE)
            discard(library, change.events[i].symbol);
    registry->discarded = registry->retired;
    pm_buffer_reset(&registry->events);
    pm_disk_keep_limit(library);
    pm_pool_collect(&library->pool);
}

void pm_registry_destroy(struct library *library) {
    INDEX_EACH (struct symbol *, symbol, &library->registry.symbols)
        pm_unwinders_remove(&library->unwinders, symbol);
    pm_unwinders_commit(&library->unwinders);
    INDEX_EACH (struct symbol *, symbol, &library->registry.symbols) {
        pm_cache_free_symbol(&library->cache, symbol);
        pm_pool_collect(&library->pool);
    }
    pm_buffer_free(&library->registry.events);
}
