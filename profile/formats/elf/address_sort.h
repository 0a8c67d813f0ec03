/* Sorting is much of the time that a large symbol table takes to read. */
#pragma once

#include <glib.h>

/* For elements that begin with a uint64_t and fill whole words. Equal ones keep their order. */
void sort_by_address(GArray *array);
