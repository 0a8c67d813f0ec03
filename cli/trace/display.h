/* Prints a trace's rows: arrays of struct trace_row. */
#pragma once

#include "jvmti/attach/method_trace.h"

/* Reads one above 0 as the rows spell it: "10ms", "1.5 s". */
bool parse_duration(const char *text, uint64_t *ns);

void print_rows(const GArray *rows);
void print_rows_as_json(const GArray *rows);

/* Prints each stack once, and then its number. `stacks` remembers them, by strings that it owns. */
void print_slow_call(const struct slow_call *call, GHashTable *stacks);
void print_slow_call_as_json(const struct slow_call *call);

/* On a terminal, shows as many as fit in place of those shown last. NULL removes them. */
void show_live_rows(const GArray *rows);
