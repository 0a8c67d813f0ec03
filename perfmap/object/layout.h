/* Where perf finds the unwind tables of functions that lie close together. */
#pragma once

#include "perfmap/registry.h"

/* Adds the first address of the program and of each library. It takes the loader's lock, so call it
 * without ours. */
void pm_list_libraries(struct buffer *starts);

/* For symbols by address that are not live yet. Returns the bytes of padding that this adds to a
 * jitdump, which are at most `budget`. */
uint64_t pm_lay_out_tables(const struct registry *registry, struct symbol *const *symbols,
                           size_t count, const struct buffer *libraries, uint64_t budget);
