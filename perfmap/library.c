#include "perfmap/library.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "perfmap/base/clock.h"
#include "perfmap/files/process.h"

static struct library the_library;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pthread_t owner;
static bool locked_for_fork;
static int cancel_state_at_fork;

static bool lock(void) {
    pthread_t self = pthread_self();
    if (atomic_load_explicit(&owner, memory_order_relaxed) == self)
        return false;
    pthread_mutex_lock(&mutex);
    atomic_store_explicit(&owner, self, memory_order_relaxed);
    return true;
}

static void unlock(void) {
    atomic_store_explicit(&owner, 0, memory_order_relaxed);
    pthread_mutex_unlock(&mutex);
}

static void before_fork(void) {
    struct library *library = &the_library;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool locked = lock();
    locked_for_fork = locked;
    cancel_state_at_fork = cancel_state;
    if (!locked) {
        /* The fork comes from a callback or a signal handler, in the middle of a change. */
        library->cache.forks.unwatched = library->registry.sequence;
    } else if (library->context.handles && !library->context.forked) {
        pm_cache_prepare_fork(&library->cache);
        pm_family_prepare(&library->disk_limit.family, library->context.disk_limit);
        pm_disk_family_bytes(&library->disk_limit);
    }
}

static void end_fork(void) {
    int cancel_state = cancel_state_at_fork;
    if (locked_for_fork)
        unlock();
    pthread_setcancelstate(cancel_state, NULL);
}

static void after_fork(void) {
    pm_forks_in_parent(&the_library.cache.forks);
    end_fork();
}

static void after_fork_in_child(void) {
    the_library.context.forked = true;
    the_library.context.opened_ns = monotonic_ns();
    the_library.context.opened_realtime_ns = clock_ns(CLOCK_REALTIME);
    /* Lookups that other threads had under way will never end in the child. */
    the_library.pool.readers[0] = the_library.pool.readers[1] = 0;
    pm_cache_inherit(&the_library.cache);
    pm_faults_inherit();
    pm_adoption_inherit(&the_library.cache.adoption);
    pm_family_in_child(&the_library.disk_limit.family);
    if (locked_for_fork)
        pm_sinks_in_child();
    end_fork();
}

static int watch_error;

static void watch_forks(void) {
    watch_error = -pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

int pm_watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return watch_error;
}

struct call pm_lock(void) {
    if (!lock())
        return (struct call){.error = -EDEADLK};
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    file_forget_size_limit();
    return (struct call){&the_library, 0, cancel_state};
}

static void become_child(struct library *library) {
    uint32_t wanted = library->sinks.running | library->sinks.stopped;
    pm_sinks_stop(&library->sinks);
    library->context.forked = false;
    library->context.parent_id = library->context.id;
    library->context.id = pm_process_random_id();
    library->context.pid = getpid();
    /* A child may be born into a time namespace whose clock is behind its parent's. */
    INDEX_EACH (struct symbol *, symbol, &library->registry.symbols)
        if (symbol->time_ns > library->context.opened_ns)
            symbol->time_ns = library->context.opened_ns;
    pm_interpreters_limit_times(&library->interpreters, library->context.opened_ns);
    pm_folder_follow_user(&library->context.folder);
    pm_sinks_start(&library->sinks, wanted);
    pm_cache_check_forks(&library->cache);
    pm_disk_start_child(&library->disk_limit);
}

void pm_run_deferred(struct library *library) {
    if (library->context.forked)
        become_child(library);
    if (atomic_load_explicit(&library->cache.adoption.has_releases, memory_order_relaxed)) {
        pm_adoption_record_releases(&library->cache);
        pm_deliver(library, monotonic_ns());
    }
}

struct call pm_enter(const struct perfmap *map) {
    if (!map)
        return (struct call){.error = -EINVAL};
    struct call call = pm_lock();
    if (!call.error)
        pm_run_deferred(call.library);
    return call;
}

void pm_leave(struct call *call) {
    if (call->error)
        return;
    unlock();
    pthread_setcancelstate(call->cancel_state, NULL);
}
