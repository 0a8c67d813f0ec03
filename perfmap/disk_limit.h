/*
 * Near the disk limit, the files of ended forks go, and then this process's history: whatever
 * describes retired code. What may still run stays, even past the limit.
 */
#pragma once

#include "perfmap/files/family.h"
#include "perfmap/sinks/sink.h"

struct disk_limit {
    uint64_t bytes;
    struct context *context;
    struct sinks *sinks;
    struct cache *cache;
    struct family family;
    uint64_t used_at_clean_up;
    uint64_t own_bytes_after_drop;
    uint64_t fixed_log_bytes; /* in the logs that the latest drop could not replace */
    uint64_t history_count_at_drop;
    uint64_t live_weight_at_drop;
    uint64_t drops;
    bool reported;
};

uint64_t pm_disk_bytes(const struct disk_limit *limit);
/* Tells the family of this process's files, and returns the bytes of all of theirs. */
uint64_t pm_disk_family_bytes(struct disk_limit *limit);
void pm_disk_enforce_limit(struct disk_limit *limit);
/* For a forked child that has just made its files. */
void pm_disk_start_child(struct disk_limit *limit);
