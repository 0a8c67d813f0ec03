/* Names the functions of one file as perf does, except that C++ overloads keep their parameters.
 *
 * The whole file decides, not what was sampled, so that a name is the same in each recording. */
#pragma once

#include "profile/formats/elf/symbol_table.h"

/* The table must be complete, and outlive the result. */
struct overloads *overloads_new(struct symbol_table *table);
void overloads_free(struct overloads *overloads);

/* For a symbol of the table: its name as people read it, for g_free. */
char *overloads_name(struct overloads *overloads, const char *symbol);
