/* The described ranges of interpreters, and their live functions. Each is kept as its record in the
 * journal. Each change queues records, which the caller then delivers. */
#pragma once

#include <stubscope/journal.h>
#include <stubscope/perfmap.h>

#include "perfmap/base/address_index.h"

union interpreter_record {
    struct { /* how both begin */
        struct perfmap_journal_record head;
        uint64_t start;
        uint32_t size;
    };
    struct perfmap_journal_interpreter range;
    struct perfmap_journal_function function;
};

struct interpreters {
    struct address_index ranges, functions; /* of union interpreter_record */
    struct buffer changes;
    uint64_t live_bytes;
    uint64_t history; /* how many records no longer hold */
};

/* If one is invalid, these two change nothing. */
int pm_interpreters_describe(struct interpreters *all, const struct perfmap_interpreter *ranges,
                             size_t count, uint64_t now_ns);
int pm_functions_publish(struct interpreters *all, const struct perfmap_function *functions,
                         size_t count, uint64_t now_ns);
int pm_function_retire(struct interpreters *all, uint64_t id, uint64_t time_ns);
int pm_function_move(struct interpreters *all, uint64_t from, uint64_t to, uint64_t now_ns);

/* The live function that starts last among those with one of these ids, or NULL. */
const union interpreter_record *pm_function_overlap(const struct interpreters *all, uint64_t id,
                                                    uint32_t id_count);

/* Dates all that is later back to this time. */
void pm_interpreters_limit_times(struct interpreters *all, uint64_t latest_ns);
void pm_interpreters_destroy(struct interpreters *all);
