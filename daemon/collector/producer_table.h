/* The producers by pid, and then by age. One that has finished stays for --keep, or until its
 * memory is needed. So keep a producer's key across a return to the event loop, not its address. */
#pragma once

#include "daemon/collector/producer.h"

enum found_by {
    FOUND_BY_EVENT, /* which come in order, so earlier programs with its pid have ended */
    FOUND_OTHERWISE,
};

struct producer_table *producer_table_new(struct producer_context *context);

/* Finds the producer or adds it. NULL where its user is at a limit. */
struct producer *producer_table_admit(struct producer_table *table,
                                      const struct producer_identity *identity,
                                      enum found_by found_by);

/* Call it once, when the producer has finished. */
void producer_table_expire_later(struct producer_table *table, struct producer *producer);
/* Frees finished producers while the user is short of memory or processes. */
void producer_table_evict(struct producer_table *table, uid_t user);

/* Each gives NULL where there is none. */
struct producer *producer_table_get(const struct producer_table *table, struct producer_key key);
struct producer *producer_table_newest(const struct producer_table *table, pid_t pid);
/* The one before it with the same pid. */
struct producer *producer_table_older(const struct producer_table *table, struct producer_key key);
/* Moves a cursor, which starts as zero, to the next with this pid; for pid 0, with any. */
struct producer *producer_table_next(const struct producer_table *table, pid_t pid,
                                     struct producer_key *cursor);
