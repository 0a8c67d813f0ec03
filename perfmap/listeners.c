#include <errno.h>

#include "perfmap/library.h"

static struct subscription *find(const struct library *library, perfmap_listener_fn *listener,
                                 const void *context) {
    BUFFER_EACH (struct subscription, each, &library->subscriptions)
        if (each->listener == listener && each->context == context)
            return each;
    return NULL;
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
    pm_buffer_remove(&call.library->subscriptions, found, sizeof *found);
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
        if (pm_call_listener(call.library, &(struct subscription){map, listener, context}, &event) <
            0)
            return -ENOMEM;
    }
    return 0;
}
