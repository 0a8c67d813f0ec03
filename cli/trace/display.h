/* Prints a trace's rows: arrays of struct trace_row. */
#pragma once

#include <glib.h>

void print_rows(const GArray *rows);
void print_rows_as_json(const GArray *rows);

/* On a terminal, shows as many as fit in place of those shown last. NULL removes them. */
void show_live_rows(const GArray *rows);
