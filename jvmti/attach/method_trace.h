/* Counts, times or probes Java methods of a running JVM, whose agent rewrites their classes. It
 * needs no privilege and no lease, and leaves the agent's publishing as it is, but for probes. */
#pragma once

#include "jvmti/attach/attach.h"
#include "jvmti/method_protocol.h"

struct method_trace_options {
    /* METHODS_PROBE needs an agent that publishes, and keeps it until `stubscope detach`. */
    enum method_mode mode;
    char **patterns;  /* see jvmti/method_pattern.h */
    uint64_t slow_ns; /* with METHODS_TIME, keeps the stacks of longer calls; 0 for none */
};

/* One overload, in all the loaders that have a class of that name. */
struct method_row {
    char *name;      /* as in reports: only an overload has parameters, "Cart.add(String, long)" */
    char *full_name; /* with parameters and their packages; as a pattern it matches this method
                        alone */
    char *refusal;   /* NULL, or a clause such as "it is native" */
    bool is_counted; /* with a refusal too, only some loaders' classes are: a lower bound */
    struct method_totals totals;
};

struct slow_call {
    const struct method_row *row;
    uint64_t duration_ns;
    char *thread;
    char **frames; /* the innermost first, as "com.shop.Cart.add(Cart.java:12)" */
};

typedef struct method_trace MethodTrace;

/* Returns once the loaded classes are rewritten, and counts from then on. */
struct method_trace *method_trace_start(pid_t pid, const struct method_trace_options *options,
                                        GError **error);

/* Brings the rows up to date, and takes in slow calls. False once the agent has ended the trace,
 * because of the JVM's end or a detach; the rows are final then. */
bool method_trace_update(struct method_trace *trace);

/* Takes the final figures, and waits until the classes are as they were. */
bool method_trace_stop(struct method_trace *trace, GError **error);

/* Without a stop, the agent restores the classes by itself. */
void method_trace_free(struct method_trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MethodTrace, method_trace_free)

/* Of struct method_row, in the order of matching. Classes that are loaded later add rows. */
const GPtrArray *method_trace_rows(const struct method_trace *trace);

/* Of struct slow_call, the oldest first. The caller may remove those that it has shown. */
GPtrArray *method_trace_slow_calls(struct method_trace *trace);
/* Those that came too fast to be given a stack. */
uint64_t method_trace_slow_calls_missed(const struct method_trace *trace);

/* NULL, or a sentence on why matching methods may lack a row. */
const char *method_trace_problem(const struct method_trace *trace);
