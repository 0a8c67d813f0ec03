/* A process's code: the feeds of all its copies of the library, past and present, seen as one.
 * Where two name the same bytes, the later load holds. */
#pragma once

#include "daemon/collector/feed.h"

#define MAX_FEEDS 16

struct feed_set {
    struct feed *feeds[MAX_FEEDS]; /* oldest first */
    unsigned count;
    bool dropped_one;
};

struct feed_set_usage {
    size_t live;
    size_t retired;
    size_t memory;
    size_t descriptors;
    bool complete;
    bool missed_loads; /* which may have reused the addresses of retired code */
};

void feed_set_clear(struct feed_set *set);

struct feed *feed_set_get(const struct feed_set *set, uint64_t id);
/* Takes the feed. Beyond MAX_FEEDS, one whose library was closed makes way, or else the oldest. */
void feed_set_add(struct feed_set *set, struct feed *feed);

/* Lets the feeds grow until they hold this much together. */
void feed_set_limit(struct feed_set *set, size_t memory);
struct feed_set_usage feed_set_usage(const struct feed_set *set);

/* feed_settle for each. */
void feed_set_settle(struct feed_set *set);

/* When its first code was published, as far as is known. */
uint64_t feed_set_first_time(const struct feed_set *set);

/* As code_table_find and code_table_next. */
const struct code_symbol *feed_set_find(const struct feed_set *set, uint64_t address,
                                        uint64_t time);
const struct code_symbol *feed_set_next(const struct feed_set *set, uint64_t address);
