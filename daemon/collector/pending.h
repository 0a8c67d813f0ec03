/* Holds a request back until the tables that it asks about are up to date. */
#pragma once

#include "daemon/collector/collector.h"

/* `pid` is the one given to answer_when_current. */
typedef void answer_fn(struct request *request, struct collector *collector, pid_t pid,
                       uint64_t asked_ns);

/* A `pid` of 0 means every process that the client may see. A process that cannot be caught up with
 * holds the answer back for a few seconds at most. */
void answer_when_current(struct request *request, struct collector *collector, pid_t pid,
                         answer_fn *answer);
