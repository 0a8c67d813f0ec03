/* Where perf finds the unwind tables of functions that lie close together. */
#pragma once

#include "perfmap/registry.h"

/* The first address from `address` on at which a program or a library is mapped. It takes the
 * loader's lock, so call it without ours. */
uintptr_t pm_next_library(uintptr_t address);

/* For symbols by address that are not live yet. No table ends past `limit`. Returns the bytes of
 * padding that this adds to a jitdump, which are at most `budget`. */
uint64_t pm_lay_out_tables(const struct registry *registry, struct symbol *const *symbols,
                           size_t count, uintptr_t limit, uint64_t budget);
