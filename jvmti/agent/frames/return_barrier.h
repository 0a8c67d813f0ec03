/* The unwind rules around a virtual thread's return barrier. Steps cannot express them, so each
 * function writes .eh_frame bytes. `entry_size` is that of Continuation.enterSpecial's frame. */
#pragma once

#include "jvmti/agent/vm_structs.h"
#include "perfmap/base/buffer.h"

/* For the byte before the barrier. */
void return_barrier_describe_parked(struct span barrier, int32_t entry_size, struct buffer *out);

/* For the barrier itself. False if its code is not as expected. */
bool return_barrier_describe(struct span barrier, int32_t entry_size, struct buffer *out);
