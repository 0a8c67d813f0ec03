/* Holds a request back until the code that it asks about is up to date. */
#pragma once

#include "daemon/collector/collector.h"

struct query {
    struct request *request;
    struct collector *collector;
    pid_t pid; /* 0 for every process that the client may see */
    uint64_t asked_ns;
};

typedef void query_handler(struct query query);

/* A process that cannot be caught up with holds the answer back for ten seconds at most. */
void answer_when_current(struct query query, query_handler *answer);
