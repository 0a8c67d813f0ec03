#include <errno.h>

#include "perfmap/library.h"

struct subscription {
    const struct perfmap *map;
    perfmap_listener_fn *listener;
    void *context;
};

static int tell(struct library *library, const struct subscription *to, const struct event *event) {
    const struct symbol *symbol = event->symbol;
    char *group = (char *)buffer_room(&library->bytes, symbol->group_length + 1);
    if (!group)
        return -ENOMEM;
    *(char *)mempcpy(group, symbol->name, symbol->group_length) = '\0';
    struct perfmap_event told = {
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
    to->listener(to->context, &told);
    return 0;
}

void pm_listeners_notify(struct library *library, const struct event *events, size_t count) {
    for (size_t i = 0; library->subscriptions.size && i < count; i++)
        BUFFER_EACH (const struct subscription, to, &library->subscriptions)
            if (events[i].type != EVENT_PROBE && tell(library, to, &events[i]) < 0)
                pm_report(library, 0, -ENOMEM, events[i].symbol->name, "a listener missed it");
}

static struct subscription *find(const struct library *library, perfmap_listener_fn *listener,
                                 const void *context) {
    BUFFER_EACH (struct subscription, each, &library->subscriptions)
        if (each->listener == listener && each->context == context)
            return each;
    return NULL;
}

void pm_listeners_forget(struct library *library, const struct perfmap *map) {
    struct subscription *kept = (struct subscription *)library->subscriptions.bytes;
    size_t count = 0;
    BUFFER_EACH (const struct subscription, each, &library->subscriptions)
        if (each->map != map)
            kept[count++] = *each;
    library->subscriptions.size = count * sizeof *kept;
}

int perfmap_subscribe(struct perfmap *map, perfmap_listener_fn *listener, void *context) {
    if (!listener)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    if (find(call.library, listener, context))
        return -EEXIST;
    struct buffer *all = &call.library->subscriptions;
    all->failed = false;
    buffer_add(all, &(struct subscription){map, listener, context}, sizeof(struct subscription));
    return all->failed ? -ENOMEM : 0;
}

int perfmap_unsubscribe(struct perfmap *map, perfmap_listener_fn *listener, void *context) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    struct subscription *found = find(call.library, listener, context);
    if (!found)
        return -ENOENT;
    found->map = NULL;
    pm_listeners_forget(call.library, NULL);
    return 0;
}

int perfmap_replay(struct perfmap *map, perfmap_listener_fn *listener, void *context) {
    if (!listener)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    INDEX_EACH (struct symbol *, symbol, &call.library->registry.symbols) {
        struct event event = load_event(symbol);
        if (tell(call.library, &(struct subscription){map, listener, context}, &event) < 0)
            return -ENOMEM;
    }
    return 0;
}
