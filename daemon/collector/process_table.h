/* The producers by pid, and then by age. One that has finished stays for --keep, or until its
 * memory is needed. So keep a producer's key across a return to the event loop, not its address. */
#pragma once

#include "daemon/collector/producer.h"

enum found_by {
    FOUND_BY_EVENT, /* which come in order, so earlier programs with its pid have ended */
    FOUND_OTHERWISE,
};

struct process_table *process_table_new(struct producer_context *context);

/* Finds the producer or adds it. NULL where its user is at a limit. */
struct producer *process_table_admit(struct process_table *table,
                                     const struct producer_identity *identity,
                                     enum found_by found_by);

/* Call it once, when the producer has finished. */
void process_table_expire_later(struct process_table *table, struct producer *producer);
/* Frees finished producers while the user is short of memory or processes. */
void process_table_evict(struct process_table *table, uid_t user);

/* Each gives NULL where there is none. */
struct producer *process_table_get(const struct process_table *table, struct producer_key key);
struct producer *process_table_newest(const struct process_table *table, pid_t pid);
/* The one before it with the same pid. */
struct producer *process_table_older(const struct process_table *table, struct producer_key key);
/* Moves a cursor, which starts as zero, to the next with this pid; for pid 0, with any. */
struct producer *process_table_next(const struct process_table *table, pid_t pid,
                                    struct producer_key *cursor);
