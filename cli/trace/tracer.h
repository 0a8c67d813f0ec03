/* Counts entries to the code of one process that matches some patterns, as it comes and goes. */
#pragma once

#include <glib.h>

#include "cli/trace/site.h"

struct trace_options {
    pid_t pid;
    char **patterns;
    bool latency;
    bool hotspot;
};

typedef struct tracer Tracer;

/* Returns once the code that is there now is being counted. */
struct tracer *tracer_start(const struct trace_options *options, GError **error);
/* Returns once the process is rid of every probe. */
void tracer_free(struct tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Catches up with the code that was published and retired since the last call. The last call also
 * makes sure that no new file is overlooked. */
bool tracer_follow(struct tracer *tracer, bool is_last, GError **error);

/* Ends the counting. */
void tracer_stop(struct tracer *tracer);

/* An array of struct trace_row, the highest count first. Its strings are the tracer's. */
GArray *tracer_rows(const struct tracer *tracer);

/* Whether the pattern with this index in the options has matched anything. */
bool tracer_has_matched(const struct tracer *tracer, size_t pattern);

/* See breakpoint_may_miss_threads. */
bool tracer_may_miss_threads(const struct tracer *tracer);
