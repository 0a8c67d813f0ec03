#include "perfmap/disk_limit.h"

#include <errno.h>

uint64_t pm_disk_bytes(const struct disk_limit *limit) {
    return pm_sinks_disk_bytes() + limit->cache->disk_bytes + limit->family.old_journal_bytes;
}

uint64_t pm_disk_family_bytes(struct disk_limit *limit) {
    struct family *family = &limit->family;
    if (!family->table)
        return pm_disk_bytes(limit);
    struct member_files files = {
        .pid = limit->context->pid,
        .id = limit->context->id,
        .first_image = limit->cache->inherited_number + 1,
        .last_image = limit->cache->last_number,
        .perf_map = log_stamp(pm_perf_map_sink.log),
        .jitdump = log_stamp(pm_jitdump_sink.log),
    };
    return pm_family_report(family, limit->context->folder.path, &files, pm_disk_bytes(limit));
}

/* Estimates the bytes of the files without their history. */
static uint64_t live_weight(const struct disk_limit *limit) {
    return limit->cache->registry->live_bytes + SYMBOL_OVERHEAD * limit->cache->registry->live +
           limit->cache->kept_weight + limit->sinks->interpreters->live_bytes;
}

/* How many symbols and functions have become history so far. */
static uint64_t history_count(const struct disk_limit *limit) {
    return limit->cache->registry->retired + limit->cache->kept_released +
           limit->sinks->interpreters->history;
}

/* A drop rewrites every live symbol, so it waits until it would free enough to pay for that. */
static bool is_drop_due(const struct disk_limit *limit, uint64_t used) {
    uint64_t own = pm_disk_bytes(limit), kept = limit->own_bytes_after_drop;
    uint64_t growth = own - smaller(own, kept), room = limit->bytes - smaller(used, limit->bytes);
    uint64_t least = used - growth < limit->bytes ? larger(room, kept / 32) : kept / 4;
    return growth > least || live_weight(limit) < limit->live_weight_at_drop / 4 * 3;
}

static void note_no_history(struct disk_limit *limit) {
    limit->history_count_at_drop = history_count(limit);
    limit->live_weight_at_drop = live_weight(limit);
    limit->own_bytes_after_drop = pm_disk_bytes(limit);
}

static void drop_history(struct disk_limit *limit) {
    limit->drops++;
    pm_cache_drop_history(limit->cache);
    pm_family_watch_journal(&limit->family, pm_journal_sink.log);
    limit->fixed_log_bytes = pm_sinks_drop_history(limit->sinks);
    pm_family_check_journals(&limit->family);
    note_no_history(limit);
}

/* Frees what was there only for forks that have ended. Returns the bytes that remain. */
static uint64_t clean_up_after_forks(struct disk_limit *limit) {
    pm_cache_check_forks(limit->cache);
    pm_family_check_journals(&limit->family);
    pm_disk_family_bytes(limit);
    if (limit->family.table)
        pm_family_remove_ended(&limit->family, limit->context->folder.path, limit->bytes);
    return limit->used_at_clean_up = pm_disk_family_bytes(limit);
}

static const char *cause_of_excess(const struct disk_limit *limit, uint64_t used) {
    uint64_t own = pm_disk_bytes(limit);
    if (own <= limit->bytes && used - own > limit->bytes / 64)
        return "the files of this process and of those related to it by fork exceed "
               "STUBSCOPE_DISK_LIMIT together";
    if (limit->cache->kept_weight || limit->family.old_journal_bytes)
        return "live code and the retired code that forked children may still run need more than "
               "STUBSCOPE_DISK_LIMIT";
    if (limit->fixed_log_bytes && own - smaller(own, limit->fixed_log_bytes) <= limit->bytes)
        return "live code and the files that are shared with another writer, or whose sinks have "
               "stopped, need more than STUBSCOPE_DISK_LIMIT";
    return "live code alone needs more than STUBSCOPE_DISK_LIMIT";
}

void pm_disk_enforce_limit(struct disk_limit *limit) {
    /* The margin is for the next call, and for an image's next step of growth. */
    uint64_t threshold = limit->bytes - limit->bytes / 8, used = pm_disk_family_bytes(limit);
    if (used <= threshold)
        return;
    bool has_history = limit->history_count_at_drop != history_count(limit);
    uint64_t change =
        larger(used, limit->used_at_clean_up) - smaller(used, limit->used_at_clean_up);
    if (change < limit->bytes / 64 && !(has_history && is_drop_due(limit, used)))
        return;
    used = clean_up_after_forks(limit);
    if (used > threshold && limit->history_count_at_drop != history_count(limit)) {
        if (!is_drop_due(limit, used))
            return;
        drop_history(limit);
        used = pm_disk_family_bytes(limit);
    }
    if (used > limit->bytes && !limit->reported) {
        limit->reported = true;
        pm_report_fault(limit->context,
                        (struct fault){0, -EDQUOT, limit->context->folder.path,
                                       cause_of_excess(limit, used),
                                       "the files grow past it to keep the code named: raise it"});
    }
}

void pm_disk_start_child(struct disk_limit *limit) {
    note_no_history(limit);
    limit->used_at_clean_up = limit->fixed_log_bytes = 0;
    pm_disk_enforce_limit(limit);
}
