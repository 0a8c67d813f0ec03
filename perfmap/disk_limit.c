/*
 * Near the disk limit, the files of ended forks go, and then this process's history: whatever
 * describes retired code. What may still run stays, even past the limit.
 */
#include <errno.h>

#include "perfmap/library.h"
#include "perfmap/sinks/sink.h"

uint64_t pm_disk_bytes(const struct library *library) {
    return pm_sinks_disk_bytes() + library->cache.disk_bytes +
           library->disk_limit.family.old_journal_bytes;
}

uint64_t pm_disk_family_bytes(struct library *library) {
    struct family *family = &library->disk_limit.family;
    if (!family->table)
        return pm_disk_bytes(library);
    struct member_files files = {
        .pid = library->identity.pid,
        .id = library->identity.id,
        .first_image = library->cache.inherited_number + 1,
        .last_image = library->cache.last_number,
        .perf_map = log_stamp(pm_perf_map_sink.log),
        .jitdump = log_stamp(pm_jitdump_sink.log),
    };
    return pm_family_report(family, library->folder.path, &files, pm_disk_bytes(library));
}

/* Roughly what the symbols that a drop keeps need in the files. */
static uint64_t live_weight(const struct library *library) {
    return library->registry.live_bytes + SYMBOL_OVERHEAD * library->registry.live +
           library->cache.kept_weight;
}

/* Changes whenever there is more history. */
static uint64_t history_mark(const struct library *library) {
    return library->registry.retired + library->cache.released_late;
}

/* A drop rewrites all that is live, so the next one waits until it has a share of that to gain. */
static bool is_worth_a_drop(const struct library *library, uint64_t used) {
    const struct disk_limit *limit = &library->disk_limit;
    uint64_t own = pm_disk_bytes(library), kept = limit->own_bytes_after_drop;
    uint64_t growth = own - smaller(own, kept), room = limit->bytes - smaller(used, limit->bytes);
    uint64_t least = used - growth < limit->bytes ? larger(room, kept / 32) : kept / 4;
    return growth > least || live_weight(library) < limit->live_weight_at_drop / 4 * 3;
}

static void drop_history(struct library *library) {
    struct disk_limit *limit = &library->disk_limit;
    limit->history_mark_at_drop = history_mark(library);
    limit->live_weight_at_drop = live_weight(library);
    limit->drops++;
    pm_cache_drop_history(library);
    pm_family_watch_journal(&limit->family, pm_journal_sink.log);
    limit->fixed_log_bytes = pm_sinks_drop_history(library);
    pm_family_check_journals(&limit->family);
    limit->own_bytes_after_drop = pm_disk_bytes(library);
}

/* Frees what was there only for forks that have ended. Returns the bytes that remain. */
static uint64_t clean_up_after_forks(struct library *library) {
    struct disk_limit *limit = &library->disk_limit;
    pm_cache_check_forks(&library->cache);
    pm_family_check_journals(&limit->family);
    pm_disk_family_bytes(library);
    if (limit->family.table)
        pm_family_remove_ended(&limit->family, library->folder.path, limit->bytes / 4 * 3);
    return limit->used_at_clean_up = pm_disk_family_bytes(library);
}

static const char *cause_of_excess(const struct library *library, uint64_t used) {
    const struct disk_limit *limit = &library->disk_limit;
    uint64_t own = pm_disk_bytes(library);
    if (own <= limit->bytes && used - own > limit->bytes / 64)
        return "the files of this process and of those related to it by fork exceed "
               "STUBSCOPE_DISK_LIMIT together";
    if (library->cache.kept_weight || limit->family.old_journal_bytes)
        return "live code and the retired code that forked children may still run need more than "
               "STUBSCOPE_DISK_LIMIT";
    if (limit->fixed_log_bytes && own - smaller(own, limit->fixed_log_bytes) <= limit->bytes)
        return "live code and the files that are shared with another writer, or whose sinks have "
               "stopped, need more than STUBSCOPE_DISK_LIMIT";
    return "live code alone needs more than STUBSCOPE_DISK_LIMIT";
}

void pm_disk_keep_limit(struct library *library) {
    struct disk_limit *limit = &library->disk_limit;
    /* The margin is for the next call, and for an image's next step of growth. */
    uint64_t threshold = limit->bytes - limit->bytes / 8, used = pm_disk_family_bytes(library);
    if (used <= threshold)
        return;
    bool has_history = limit->history_mark_at_drop != history_mark(library);
    uint64_t change =
        larger(used, limit->used_at_clean_up) - smaller(used, limit->used_at_clean_up);
    if (change < limit->bytes / 64 && !(has_history && is_worth_a_drop(library, used)))
        return;
    used = clean_up_after_forks(library);
    if (used > threshold && limit->history_mark_at_drop != history_mark(library)) {
        if (!is_worth_a_drop(library, used))
            return;
        drop_history(library);
        used = pm_disk_family_bytes(library);
    }
    if (used > limit->bytes && !limit->reported) {
        limit->reported = true;
        pm_report_cause(library, 0, -EDQUOT, library->folder.path, cause_of_excess(library, used),
                        "the files grow past it, so that the code stays named");
    }
}

void pm_disk_start_child(struct library *library) {
    struct disk_limit *limit = &library->disk_limit;
    limit->history_mark_at_drop = history_mark(library);
    limit->live_weight_at_drop = limit->own_bytes_after_drop = 0;
    limit->used_at_clean_up = limit->fixed_log_bytes = 0;
    pm_disk_keep_limit(library);
}
