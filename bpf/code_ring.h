/* The reading end of the code-event ring. It needs the maps' descriptors, and no capability. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/code_event.h"

enum code_ring_map {
    CODE_RING_EVENTS, /* polls readable while events wait */
    CODE_RING_LOST_TOTAL,
    CODE_RING_LOSSES,
    CODE_RING_MAPS,
};

struct code_ring_handlers {
    void (*event)(const struct code_event_record *event, void *context);
    /* `loss` is NULL where there were too many producers to tell whose events were lost. */
    void (*loss)(const struct code_event_loss *loss, void *context);
    void *context;
};

static inline const char *code_event_name(const struct code_event_record *event) {
    return (const char *)(event + 1);
}

/* The descriptors must outlive the ring. */
struct code_ring *code_ring_open(const int maps[CODE_RING_MAPS], struct code_ring_handlers handlers,
                                 GError **error);

/* Handles at most `limit` events and then the losses since the last call. Returns the number
 * taken. One with a long name counts as several. */
unsigned code_ring_drain(struct code_ring *ring, unsigned limit);

/* Events that did not fit, as of the last drain. */
uint64_t code_ring_lost(const struct code_ring *ring);
