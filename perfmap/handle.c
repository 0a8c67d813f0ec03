/* Opening, closing, and the calls about the library as a whole. */
#include <stdlib.h>
#include <unistd.h>

#include "perfmap/base/sized.h"
#include "perfmap/files/process.h"
#include "perfmap/library.h"
#include "perfmap/options.h"
#include "perfmap/sinks/sink.h"

static int set_up(struct library *library, const struct perfmap_options *options) {
    struct address_index empty = {.pool = &library->pool};
    *library = (struct library){
        .registry.symbols = empty,
        .adoption.pages = empty,
        .unwinders.groups = empty,
        .cache = {.by_address = empty,
                  .kept = empty,
                  .mode = options->code_cache,
                  .limit = options->cache_limit},
        .disk_limit.bytes = options->disk_limit,
        .identity = {.id = pm_process_random_id(),
                     .opened_ns = monotonic_ns(),
                     .opened_realtime_ns = clock_ns(CLOCK_REALTIME),
                     .pid = getpid()},
    };
    pm_log_fit_disk_limit(options->disk_limit);
    return pm_folder_choose(&library->folder, options->dir);
}

static void tear_down(struct library *library) {
    pm_sinks_stop(library);
    pm_adoption_destroy(library);
    pm_registry_destroy(library);
    pm_unwinders_destroy(&library->unwinders);
    pm_cache_destroy(&library->cache);
    pm_family_destroy(&library->disk_limit.family);
    pm_folder_close(&library->folder);
    pm_buffer_free(&library->subscriptions);
    pm_buffer_free(&library->batch);
    pm_buffer_free(&library->bytes);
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
    if (!map || (!library->handles && set_up(library, &options) < 0)) {
        free(map);
        return -ENOMEM;
    }
    *map =
        (struct perfmap){library, library->handles, options.diagnostic, options.diagnostic_context};
    library->handles = map;
    pm_catch_up(library);
    pm_sinks_start(library, options.sinks);
    pm_disk_keep_limit(library);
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
    pm_listeners_forget(library, map);
    if (library->cache.flush.owner == map)
        library->cache.flush = (struct flush_hook){0};
    if (library->handles == map && !map->next) {
        tear_down(library);
    } else {
        struct perfmap **link = &library->handles;
        while (*link != map)
            link = &(*link)->next;
        *link = map->next;
    }
    free(map);
}

int perfmap_enable_sinks(struct perfmap *map, uint32_t sinks) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    int error = pm_sinks_are_valid(sinks) ? pm_sinks_start(call.library, sinks) : -EINVAL;
    pm_disk_keep_limit(call.library);
    return error;
}

int perfmap_sync(struct perfmap *map) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    pm_sinks_check(call.library);
    pm_cache_give_back(&call.library->cache);
    pm_family_check_journals(&call.library->disk_limit.family);
    pm_disk_family_bytes(call.library);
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
        .sinks = library->sinks,
        .stopped_sinks = library->stopped_sinks,
        .code_cache = pm_cache_next_mode(&library->cache),
        .last_error = library->last_error,
        .errors = library->errors,
        .live_symbols = library->registry.live,
        .sequence = library->registry.sequence,
        .cache_bytes = library->cache.bytes,
        .disk_bytes = pm_disk_bytes(library),
        .history_drops = library->disk_limit.drops,
        .unwind_left_out = library->unwind_left_out,
        .repairs = library->cache.repairs,
    };
    memcpy(out, &stats, smaller(out->size, sizeof stats));
    return 0;
}
