/* Counts entries to the code of one process that matches some patterns, as it comes and goes. */
#pragma once

#include <glib.h>

#include "cli/trace/site.h"

struct trace_options {
    pid_t pid;
    char **patterns; /* must outlive the tracer */
    bool latency;
    bool hotspot;
};

/* Loads the agent into a JVM on which the caller holds a lease, and prints its messages. */
bool attach_for_trace(pid_t pid, bool probes, GError **error);

typedef struct tracer Tracer;

/* Returns once the code that is there now is being counted. */
struct tracer *tracer_start(const struct trace_options *options, GError **error);
/* Returns once every probe has been removed. */
void tracer_free(struct tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Catches up with the code that was published and retired since the last call. The last call
 * always searches for new files. */
bool tracer_follow(struct tracer *tracer, bool is_last, GError **error);

/* Ends the counting. */
void tracer_stop(struct tracer *tracer);

/* An array of struct trace_row. Its strings are the tracer's. */
GArray *tracer_rows(const struct tracer *tracer);

/* Prints the message for each pattern that has matched nothing, with advice. */
void tracer_report_misses(const struct tracer *tracer, const char *message);
