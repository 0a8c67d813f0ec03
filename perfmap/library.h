/*
 * What the handles of a process share, and the lock around it. Dependencies point down this list:
 *
 *   handle.c, publish.c, install.c, reserve.c, adopt.c, lookup.c, listeners.c, functions.c,
 *     overlap.c, object/: the calls from outside
 *   library.c: the lock and the fork handlers
 *   change.c, disk_limit.c: delivering events, and enforcing the disk limit after them
 *   sinks/
 *   cache/
 *   registry.c, interpreters.c, context.c
 *   symbol.c, debug/, files/, base/
 */
#pragma once

#include "perfmap/debug/unwinders.h"
#include "perfmap/disk_limit.h"

struct subscription {
    const struct perfmap *map;
    perfmap_listener_fn *listener;
    void *context;
};

struct library {
    struct pool pool;
    struct context context;
    struct registry registry;
    struct interpreters interpreters;
    struct cache cache;
    struct sinks sinks;
    struct unwinders unwinders;
    struct disk_limit disk_limit;
    struct buffer subscriptions;
    struct buffer batch; /* the symbols of the call in progress */
};

/* One call into the library. Unless `error` is set, it holds the lock until its scope ends. */
struct call {
    struct library *library;
    int error;
    int cancel_state;
};
#define SCOPED_CALL __attribute__((cleanup(pm_leave))) struct call

/* Only takes the lock, so that closing a handle in a forked child makes no files. */
struct call pm_lock(void);
/* pm_lock, then pm_run_deferred. */
struct call pm_enter(const struct perfmap *map);
void pm_leave(struct call *call);
/* Does what a fork handler or a signal handler had to put off. */
void pm_run_deferred(struct library *library);
int pm_watch_forks(void);

/* pm_prepare_symbols, for code in the caller's memory. */
int pm_prepare_published(struct library *library, const struct perfmap_symbol *given, size_t count,
                         struct symbol ***out);

/* ---- change.c ---- */

/* Checks and copies the caller's symbols. The array lasts until the next call. */
int pm_prepare_symbols(struct library *library, const struct perfmap_symbol *given, size_t count,
                       struct symbol ***out);
/* For symbols that are not, or no longer, live. Frees their installed code too. */
void pm_discard_symbols(struct library *library, struct symbol *const *symbols, size_t count);
/* Takes the symbols, also on failure, retires what they overlap, and delivers. */
int pm_publish_symbols(struct library *library, struct symbol *const *symbols, size_t count);
/* Passes the registry's queued events to the unwinders, the sinks and the listeners. */
void pm_deliver(struct library *library, uint64_t now_ns);
int pm_call_listener(struct library *library, const struct subscription *to,
                     const struct event *event);
