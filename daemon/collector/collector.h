/* Reads code events from the BPF ring buffer, scans /proc for processes that published earlier, and
 * runs the producers' steps. It lasts until the daemon exits. */
#pragma once

#include "daemon/collector/producer_table.h"
#include "daemon/collector/watchers.h"

/* The event loop's exit code when the helper has gone. */
#define LOOP_HELPER_DIED 1

struct collector {
    struct producer_context shared;
    struct producer_table *processes;
    struct watchers watchers;
    GHookList after_work; /* run after each batch of events and steps */

    struct code_ring *ring;
    sd_event_source *ring_watch;
    uint64_t events;
    bool scanning;
    bool wants_scan;
};

/* Waits for the helper's first report. The error says why the ring is off. */
struct collector *collector_new(sd_event *loop, int helper_socket, struct quotas quotas,
                                uint64_t keep_ns, GError **error);
