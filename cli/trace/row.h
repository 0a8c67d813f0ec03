/* One line of a trace's result: a Java method, or all the code of one name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/entry_counts.h"

enum counting_method {
    BY_UPROBE = 1 << 0,
    BY_BREAKPOINT = 1 << 1,
    BY_BYTECODE = 1 << 2, /* that the agent has added to a Java method */
};

struct trace_row {
    const char *symbol;
    unsigned methods; /* enum counting_method bits; 0 if it has no count */
    uint64_t count;
    uint64_t uncertain; /* further hits, which may belong to the code that took its place */
    uint64_t uncounted_ns;
    const char *reason;  /* why it was not counted, for some or all of the time; or NULL */
    const char *missing; /* which calls get past the place where it is counted; or NULL */
    const char *extra;   /* which hits there may be no calls, so that it has no bound; or NULL */
    bool timed;
    struct latency latency;
    /* For the tracer alone: */
    unsigned live_sites;
    const char *not_called; /* why its hits are no calls, and so are not shown; or NULL */
    bool has_machine_code;  /* calls of bytecode with this name are counted there */
};

static inline bool row_is_lower_bound(const struct trace_row *row) {
    return row->methods && !row->extra && (row->uncertain || row->uncounted_ns || row->missing);
}
