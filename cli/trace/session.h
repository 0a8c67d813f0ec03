/* One run of `trace`. A JVM's agent counts its methods, and the tracer all other code. */
#pragma once

#include "cli/trace/tracer.h"
#include "jvmti/attach/lease.h"
#include "jvmti/attach/method_trace.h"

struct session_options {
    pid_t pid;
    char **patterns;
    gboolean latency;
    gboolean probes;
    uint64_t slow_ns; /* 0 for no stacks */
};

struct trace_session {
    const struct session_options *options;
    GPtrArray *code_patterns, *method_patterns; /* each ends in NULL */
    GPtrArray *advice;                          /* for each of the second that missed at first */
    struct jvm_lease *lease;
    /* Each is NULL without such patterns. */
    struct tracer *code;
    struct method_trace *methods;
};

/* Returns once it is counting. The session starts zeroed, and must be cleared even if this fails.
 */
bool trace_session_start(struct trace_session *session, const struct session_options *options,
                         GError **error);
/* Ends the counting, and waits until the JVM's classes are as they were. */
bool trace_session_stop(struct trace_session *session, GError **error);
void trace_session_clear(struct trace_session *session);

/* An array of struct trace_row, the highest count first. Its strings are the session's. */
GArray *trace_session_rows(const struct trace_session *session);

/* Prints the message for each pattern that has matched nothing, with advice. */
void trace_session_report_misses(const struct trace_session *session, const char *message);
