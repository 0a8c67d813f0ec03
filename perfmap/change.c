/* Adds symbols to the registry, and delivers its events. */
#include <errno.h>

#include "perfmap/base/clock.h"
#include "perfmap/library.h"

int pm_prepare_symbols(struct library *library, const struct perfmap_symbol *given, size_t count,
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
        pm_cache_retire(&library->cache, symbol);
    else
        pm_symbol_discard(&library->pool, symbol);
}

void pm_discard_symbols(struct library *library, struct symbol *const *symbols, size_t count) {
    for (size_t i = 0; i < count; i++)
        discard(library, symbols[i]);
    pm_pool_collect(&library->pool);
}

int pm_call_listener(struct library *library, const struct subscription *to,
                     const struct event *event) {
    const struct symbol *symbol = event->symbol;
    char *group = (char *)buffer_room(&library->sinks.bytes, symbol->group_length + 1);
    if (!group)
        return -ENOMEM;
    *(char *)mempcpy(group, symbol->name, symbol->group_length) = '\0';
    struct perfmap_event public_event = {
        .type = event->type == EVENT_LOAD ? PERFMAP_EVENT_LOAD : PERFMAP_EVENT_RETIRE,
        .sequence = event->sequence,
        .full_name = symbol->name,
        .symbol = {.group = symbol->group_length ? group : NULL,
                   .name = symbol->name + (symbol->group_length ? symbol->group_length + 2 : 0),
                   .code = (const void *)symbol->start,
                   .size = symbol->size,
                   .index = symbol->index,
                   .kind = symbol->kind,
                   .flags = symbol->flags,
                   .time_ns = event->time_ns},
    };
    to->listener(to->context, &public_event);
    return 0;
}

static void notify_listeners(struct library *library, const struct event *event) {
    BUFFER_EACH (const struct subscription, to, &library->subscriptions)
        if (event->type != EVENT_PROBE && pm_call_listener(library, to, event) < 0)
            report(&library->context, -ENOMEM, event->symbol->name,
                   "a listener was not told of this symbol");
}

static void update_frames_and_pages(struct library *library, const struct event *event) {
    struct symbol *symbol = event->symbol;
    struct cache *cache = &library->cache;
    bool has_adopted = cache->adoption.pages.root != 0;
    if (event->type == EVENT_RETIRE) {
        pm_unwinders_remove(&library->unwinders, symbol);
        if (has_adopted)
            pm_adoption_unname(cache, symbol);
    } else if (event->type == EVENT_LOAD) {
        if (has_adopted)
            pm_adoption_name(cache, symbol);
        if (symbol_unwind(symbol) && pm_unwinders_add(&library->unwinders, symbol) < 0)
            report(&library->context, -ENOMEM, symbol->name, "exceptions cannot pass through it");
    }
}

void pm_deliver(struct library *library, uint64_t now_ns) {
    struct registry *registry = &library->registry;
    struct change change = {(const struct event *)registry->events.bytes,
                            registry->events.size / sizeof(struct event), now_ns};
    if (library->cache.adoption.pages.root)
        pm_adoption_check_loads(&library->cache);
    for (size_t i = 0; i < change.count; i++)
        update_frames_and_pages(library, &change.events[i]);
    pm_unwinders_commit(&library->unwinders);
    pm_sinks_write(&library->sinks, &change);
    for (size_t i = 0; library->subscriptions.size && i < change.count; i++)
        notify_listeners(library, &change.events[i]);
    for (size_t i = 0; i < change.count; i++)
        if (change.events[i].type == EVENT_RETIRE)
            discard(library, change.events[i].symbol);
    pm_buffer_reset(&registry->events);
    pm_disk_enforce_limit(&library->disk_limit);
    pm_pool_collect(&library->pool);
}

int pm_publish_symbols(struct library *library, struct symbol *const *symbols, size_t count) {
    uint64_t now_ns = monotonic_ns();
    size_t done = pm_registry_load(&library->registry, symbols, count, now_ns);
    pm_deliver(library, now_ns);
    if (done == count)
        return 0;
    pm_discard_symbols(library, symbols + done, count - done);
    return -ENOMEM;
}
