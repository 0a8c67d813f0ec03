/*
 * A virtual thread may be thawed a few frames at a time. The outermost of those returns to a stub,
 * the return barrier, which thaws more. Tools look up the byte before a return address, so the byte
 * before the barrier becomes a symbol that stands for the frames that are still in the heap.
 */
#pragma once

#include "jvmti/agent/vm_structs.h"

/* Takes note of a stub, by its published name. Returns the part that is left for it to name. */
struct span parked_add_stub(const char *name, struct span code);

/* Takes note of a native method. Thawed frames lie on that of Continuation.enterSpecial. */
void parked_add_method(const char *name, int32_t frame_size);

void parked_close(void);
