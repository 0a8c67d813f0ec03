/* What `trace` and `probe` make of the agent's rewriting of Java methods. */
#pragma once

#include "jvmti/attach/method_trace.h"

bool process_is_jvm(pid_t pid);

/* Whether the text means methods. With a tier, as in "Cart.add [tier 4]", it means their code. */
bool names_java_method(const char *text);

/* Appends a struct trace_row for each method. Its strings are the trace's. */
void add_method_rows(const struct method_trace *trace, bool timed, GArray *rows);

bool has_matched_method(const struct method_trace *trace, const char *pattern);

/* For a pattern that matches no method of a loaded class. For g_free. */
char *advise_on_method_miss(pid_t pid, const char *pattern);

/* Gives the one method that the pattern means its attach points. Returns its full name. */
char *add_attach_points(pid_t pid, const char *pattern, GError **error);
