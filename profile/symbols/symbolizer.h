/* Turns an address of a recorded process, at a time, into a location of a profile. It works while
 * the recording goes on. Not thread-safe. */
#pragma once

#include "profile/model/profile.h"
#include "profile/process/process_table.h"

/* In place of a location: a running process may not yet have written what names the address. */
#define LOCATION_PENDING ((location_id)UINT32_MAX)

enum patience {
    NAME_NOW, /* as well as the files allow */
    NAME_IF_FINAL,
};

typedef struct symbolizer Symbolizer;

/* The table must outlive it. */
struct symbolizer *symbolizer_new(struct process_table *processes);
void symbolizer_free(struct symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

/* Says where locations go from now on. Call it again whenever the table has refreshed, evicted or
 * followed files, since it drops the cached answers that this may have changed. */
void symbolizer_begin(struct symbolizer *symbolizer, struct profile *profile,
                      enum patience patience);

/* Call this before the table evicts, which drops retired code. */
void symbolizer_keep_compilations(struct symbolizer *symbolizer);
/* Completes the profile's versions. Begin again before the next location. */
void symbolizer_end(struct symbolizer *symbolizer);

/* `process` may be NULL. A location without a name reads "[unknown]", "[libc.so.6]" or
 * "[ambiguous: a | b]", and has the cause. */
location_id symbolizer_locate(struct symbolizer *symbolizer, struct recorded_process *process,
                              uint64_t time, uint64_t address);
/* For a sample that ends at the address, which has that location. Keeps the code of its version.
 * Returns the location to charge: for a timer's sample, that of the instruction that stalled. */
location_id symbolizer_locate_running(struct symbolizer *symbolizer,
                                      struct recorded_process *process, uint64_t time,
                                      uint64_t address, location_id location);
location_id symbolizer_locate_kernel(struct symbolizer *symbolizer, uint64_t address);

/* These start reading what a location needs on another thread, and say whether that is done. */
bool symbolizer_is_ready(struct symbolizer *symbolizer, const struct recorded_process *process,
                         uint64_t time, uint64_t address);
bool symbolizer_kernel_is_ready(struct symbolizer *symbolizer);
