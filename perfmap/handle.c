/* Opening, closing, and the calls about the library as a whole. */
#include <stdlib.h>
#include <unistd.h>

#include "perfmap/base/clock.h"
#include "perfmap/base/sized.h"
#include "perfmap/discard.h"
#include "perfmap/files/process.h"
#include "perfmap/library.h"
#include "perfmap/options.h"

static int set_up(struct library *library, const struct perfmap_options *options) {
    struct address_index empty = {.pool = &library->pool};
    struct context *context = &library->context;
    *context = (struct context){.pid = getpid(),
                                .id = pm_process_random_id(),
                                .opened_ns = monotonic_ns(),
                                .opened_realtime_ns = clock_ns(CLOCK_REALTIME),
                                .disk_limit = options->disk_limit};
    library->registry.symbols = library->unwinders.groups = empty;
    library->interpreters = (struct interpreters){.ranges = empty, .functions = empty};
    library->cache = (struct cache){.context = context,
                                    .registry = &library->registry,
                                    .adoption.pages = empty,
                                    .by_address = empty,
                                    .kept = empty,
                                    .mode = options->code_cache,
                                    .limit = options->cache_limit};
    library->sinks = (struct sinks){.context = context,
                                    .registry = &library->registry,
                                    .interpreters = &library->interpreters,
                                    .cache = &library->cache};
    library->disk_limit = (struct disk_limit){.bytes = options->disk_limit,
                                              .context = context,
                                              .sinks = &library->sinks,
                                              .cache = &library->cache};
    pm_log_fit_disk_limit(options->disk_limit);
    return pm_folder_choose(&library->context.folder, options->dir);
}

static void free_symbols(struct library *library) {
    INDEX_EACH (struct symbol *, symbol, &library->registry.symbols)
        pm_unwinders_remove(&library->unwinders, symbol);
    pm_unwinders_commit(&library->unwinders);
    INDEX_EACH (struct symbol *, symbol, &library->registry.symbols) {
        pm_cache_free_symbol(&library->cache, symbol);
        pm_pool_collect(&library->pool);
    }
}

static void end_subscriptions(struct buffer *subscriptions, const struct perfmap *map) {
    struct subscription *all = (struct subscription *)subscriptions->bytes;
    for (size_t i = subscriptions->size / sizeof *all; i-- > 0;)
        if (all[i].map == map)
            pm_buffer_remove(subscriptions, &all[i], sizeof *all);
}

static void tear_down(struct library *library) {
    pm_sinks_stop(&library->sinks);
    pm_adoption_destroy(&library->cache.adoption);
    pm_faults_stop();
    free_symbols(library);
    pm_interpreters_destroy(&library->interpreters);
    pm_unwinders_destroy(&library->unwinders);
    pm_cache_destroy(&library->cache);
    pm_family_destroy(&library->disk_limit.family);
    pm_folder_close(&library->context.folder);
    pm_buffer_free(&library->subscriptions);
    pm_buffer_free(&library->batch);
    pm_buffer_free(&library->registry.events);
    pm_buffer_free(&library->sinks.bytes);
    pm_pool_destroy(&library->pool);
    *library = (struct library){0};
}

int perfmap_open(const struct perfmap_options *given, struct perfmap **out) {
    struct perfmap_options options;
    int error = out ? pm_options_resolve(given, &options) : -EINVAL;
    if (error || (error = pm_watch_forks()))
        return error;
    SCOPED_CALL call = pm_lock();
    if (call.error)
        return call.error;
    struct library *library = call.library;
    struct perfmap *map = malloc(sizeof *map);
    if (!map || (!library->context.handles && set_up(library, &options) < 0)) {
        free(map);
        return -ENOMEM;
    }
    *map = (struct perfmap){library, library->context.handles, options.diagnostic,
                            options.diagnostic_context};
    library->context.handles = map;
    pm_run_deferred(library);
    pm_sinks_start(&library->sinks, options.sinks);
    pm_disk_enforce_limit(&library->disk_limit);
    *out = map;
    return 0;
}

void perfmap_close(struct perfmap *map) {
    if (!map)
        return;
    SCOPED_CALL call = pm_lock();
    if (call.error)
        return;
    struct library *library = call.library;
    end_subscriptions(&library->subscriptions, map);
    if (library->cache.flush.owner == map)
        library->cache.flush = (struct flush_hook){0};
    if (library->context.handles == map && !map->next) {
        tear_down(library);
    } else {
        struct perfmap **link = &library->context.handles;
        while (*link != map)
            link = &(*link)->next;
        *link = map->next;
    }
    free(map);
}

static void remove_files(struct perfmap *map) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return;
    pm_sinks_remove_files();
    INDEX_EACH (struct image *, image, &call.library->cache.by_address)
        if (image->file.path)
            unlink(image->file.path);
}

void pm_discard(struct perfmap *map) {
    remove_files(map);
    perfmap_close(map);
}

void pm_keep_readable(struct perfmap *map, const void *code) {
    SCOPED_CALL call = pm_enter(map);
    if (!call.error)
        cache_image_at(&call.library->cache, (uintptr_t)code)->stays_readable = true;
}

int perfmap_enable_sinks(struct perfmap *map, uint32_t sinks) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    int error = pm_sinks_are_valid(sinks) ? pm_sinks_start(&call.library->sinks, sinks) : -EINVAL;
    pm_disk_enforce_limit(&call.library->disk_limit);
    return error;
}

int perfmap_sync(struct perfmap *map) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    pm_sinks_check(&call.library->sinks);
    pm_cache_free_pages(&call.library->cache);
    pm_family_check_journals(&call.library->disk_limit.family);
    pm_disk_family_bytes(&call.library->disk_limit);
    return 0;
}

int perfmap_get_stats(struct perfmap *map, struct perfmap_stats *out) {
    if (!out || out->size < sizeof out->size)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    const struct library *library = call.library;
    struct perfmap_stats stats = {
        .size = out->size,
        .sinks = library->sinks.running,
        .stopped_sinks = library->sinks.stopped,
        .code_cache = pm_cache_next_mode(&library->cache),
        .last_error = library->context.last_error,
        .errors = library->context.errors,
        .live_symbols = library->registry.live,
        .sequence = library->registry.sequence,
        .cache_bytes = library->cache.bytes,
        .disk_bytes = pm_disk_bytes(&library->disk_limit),
        .history_drops = library->disk_limit.drops,
        .unwind_left_out = library->sinks.unwind_left_out,
        .repairs = library->cache.repairs,
    };
    memcpy(out, &stats, smaller(out->size, sizeof stats));
    return 0;
}
