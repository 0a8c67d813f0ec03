/* The clients of `watch`. One that reads too slowly loses events, and is told how many. */
#pragma once

#include "bpf/code_ring.h"
#include "daemon/server/request.h"

#define MAX_WATCHERS_PER_USER 16

/* Zero is empty. */
struct watchers {
    GQueue all;
};

/* A `pid` of 0 means every process that the client may see. */
void watchers_add(struct watchers *watchers, struct request *request, pid_t pid);

void watchers_send_event(struct watchers *watchers, const struct code_event_record *event);
void watchers_send_loss(struct watchers *watchers, const struct code_event_loss *loss);
