/* Moves the pages of stubs and of the interpreter into an image, where uprobes can reach them. */
#pragma once

#include "jvmti/agent/blob_kinds.h"
#include "jvmti/agent/code_heap.h"

/* Tells of finished code, whether or not probes are on. */
void probes_note_code(const struct blob_kind *kind, struct span code, const struct blob *blob);

/* Once the JVM has started, and all its code has been noted. Says what stayed behind, or why it
 * failed. Stubs that are generated later follow by themselves. */
bool probes_enable(void);
