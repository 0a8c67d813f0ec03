/* Hears the ring, finds the processes that published before it did, and gives each its turns. */
#pragma once

#include "daemon/collector/roster.h"
#include "daemon/collector/watchers.h"
#include "daemon/helper/helper.h"

/* The event loop's exit code when the helper has gone. */
#define LOOP_HELPER_DIED 1

struct collector_options {
    uint64_t keep_seconds;
    size_t user_memory;
    size_t descriptors;
    void (*changed)(void *context); /* the totals may have */
    void *context;
};

struct collector {
    struct collector_options options;
    struct producer_setting setting;
    struct roster *roster;
    struct watchers watchers;
    GHookList after_round; /* of turns */

    struct descriptors maps;
    struct code_ring *ring;
    uint64_t events;
    sd_event_source *ring_watch;
    sd_event_source *helper_watch;
    sd_event_source *round_timer;
    GQueue awaiting_turn;
    bool scanning;
    bool wants_scan;
};

struct collector_totals {
    size_t processes;
    size_t symbols;
    size_t memory;
    uint64_t events;
    uint64_t lost;
};

/* Waits for the helper's first report. The error says why the ring is off. */
struct collector *collector_new(sd_event *loop, const struct helper *helper,
                                const struct collector_options *options, GError **error);
void collector_free(struct collector *collector);

/* Has a round of turns begin soon, with a reading of the ring. */
void collector_wake(struct collector *collector);

struct collector_totals collector_totals(const struct collector *collector);
