#include "v8/agent/publisher.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "perfmap/base/coarse_ranges.h"
#include "perfmap/overlap.h"
#include "v8/agent/sweep.h"
#include "v8/files.h"

#define BATCH_MAX 512

static struct perfmap *map;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static bool may_delay;
/* Where the perf map and the jitdump still name retired code, until new code is published there. */
static struct coarse_ranges vacated;

static struct {
    size_t count;
    struct perfmap_function items[BATCH_MAX];
    struct source sources[BATCH_MAX];
} functions;

static struct {
    size_t count;
    struct perfmap_symbol items[BATCH_MAX];
    struct perfmap_details details[BATCH_MAX];
    struct source sources[BATCH_MAX];
} symbols;

/* A batch is refused whole if one item's details pass the library's limits. */
static void flush_functions(void) {
    bool failed = perfmap_publish_functions(map, functions.items, functions.count) != 0;
    for (size_t i = 0; i < functions.count; i++) {
        struct perfmap_function *function = &functions.items[i];
        if (failed && perfmap_publish_functions(map, function, 1) != 0) {
            function->line_count = 0;
            perfmap_publish_functions(map, function, 1);
        }
        sweep_track(map, function->id, true);
        free((char *)function->name);
        source_free(&functions.sources[i]);
    }
    functions.count = 0;
}

static void flush_symbols(void) {
    bool failed = perfmap_publish_batch(map, symbols.items, symbols.count) != 0;
    for (size_t i = 0; i < symbols.count; i++) {
        struct perfmap_symbol *symbol = &symbols.items[i];
        if (failed && perfmap_publish_batch(map, symbol, 1) != 0) {
            symbol->details = NULL;
            perfmap_publish_batch(map, symbol, 1);
        }
        sweep_track(map, (uintptr_t)symbol->code, false);
        free((char *)symbol->name);
        source_free(&symbols.sources[i]);
    }
    symbols.count = 0;
}

static void flush(void) {
    if (functions.count)
        flush_functions();
    if (symbols.count)
        flush_symbols();
}

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* While code keeps coming it only sleeps, so that node's threads need not wake it. */
static void *run_flusher(void *unused) {
    pthread_setname_np(pthread_self(), "stubscope");
    for (;;) {
        take_lock();
        bool was_idle = !functions.count && !symbols.count;
        flush();
        if (was_idle)
            pthread_cond_wait(&has_work, &lock);
        release_lock();
        nanosleep(&(struct timespec){.tv_nsec = V8_AGENT_DELAY_NS}, NULL);
    }
    return unused;
}

static void flush_at_exit(void) {
    take_lock();
    may_delay = false;
    flush();
    release_lock();
}

static void continue_in_child(void) {
    may_delay = false;
    release_lock();
}

/* Whoever retires code holds our lock. */
static void note_vacated(void *context, const struct perfmap_event *event) {
    (void)context;
    uintptr_t start = (uintptr_t)event->symbol.code;
    if (event->type == PERFMAP_EVENT_RETIRE)
        pm_coarse_ranges_add(&vacated, start, start + event->symbol.size);
}

void publisher_start(struct perfmap *handle) {
    map = handle;
    perfmap_subscribe(map, note_vacated, NULL);
    pthread_atfork(take_lock, release_lock, continue_in_child);
    /* The thread must take none of the host's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    may_delay = atexit(flush_at_exit) == 0 && pthread_create(&thread, NULL, run_flusher, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Releases the lock. */
static void finish_adding(bool is_urgent) {
    if (is_urgent || !may_delay)
        flush();
    bool is_first = functions.count + symbols.count == 1;
    release_lock();
    if (is_first)
        pthread_cond_signal(&has_work);
}

void publisher_add_function(struct perfmap_function function, struct source source) {
    function.lines = source.lines.items;
    function.line_count = source.lines.count;
    take_lock();
    functions.items[functions.count] = function;
    functions.sources[functions.count++] = source;
    finish_adding(functions.count == BATCH_MAX ||
                  pm_overlaps_function(map, function.id, function.id_count));
}

void publisher_add_symbol(struct perfmap_symbol symbol, struct source source) {
    take_lock();
    symbols.details[symbols.count] = (struct perfmap_details){
        .size = sizeof(struct perfmap_details),
        .lines = source.lines.items,
        .line_count = source.lines.count,
        .inlines = source.inlines.items,
        .inline_count = source.inlines.count,
        .frame = source.steps.items,
        .frame_step_count = source.steps.count,
    };
    symbol.details = &symbols.details[symbols.count];
    symbols.items[symbols.count] = symbol;
    symbols.sources[symbols.count++] = source;
    uintptr_t start = (uintptr_t)symbol.code;
    finish_adding(symbols.count == BATCH_MAX ||
                  coarse_ranges_overlap(&vacated, start, start + symbol.size) ||
                  pm_overlaps_symbol(map, symbol.code, symbol.size));
}

void publisher_move_function(uintptr_t from, uintptr_t to, size_t size) {
    take_lock();
    flush();
    struct perfmap_range old;
    if (perfmap_lookup_function(map, from, &old, NULL, 0) == 0 && old.size == size &&
        perfmap_move_function(map, from, to) == 0)
        sweep_track(map, to, true);
    release_lock();
}

bool publisher_has_symbol(const void *code, size_t size) {
    struct perfmap_range live;
    return perfmap_lookup(map, code, &live, NULL, 0) == 0 && live.code == code && live.size == size;
}

void publisher_move_symbol(const void *from, const void *to, size_t size) {
    take_lock();
    flush();
    if (publisher_has_symbol(from, size) && perfmap_move(map, from, to) == 0)
        sweep_track(map, (uintptr_t)to, false);
    release_lock();
}

bool publisher_function_name(uintptr_t id, char *name, size_t name_size) {
    take_lock();
    size_t behind = functions.count;
    while (behind > 0 && functions.items[behind - 1].id != id)
        behind--;
    if (behind) {
        const char *waiting = functions.items[behind - 1].name;
        *(char *)mempcpy(name, waiting, strnlen(waiting, name_size - 1)) = '\0';
    }
    struct perfmap_range ids;
    bool found = behind || (perfmap_lookup_function(map, id, &ids, name, name_size) == 0 &&
                            (uintptr_t)ids.code == id);
    release_lock();
    return found;
}

void publisher_describe(const struct perfmap_interpreter *range) {
    perfmap_describe_interpreter(map, range, 1);
}
