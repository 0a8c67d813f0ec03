/* Moves the pages of stubs and of the interpreter into an image, where uprobes can reach them. */
#pragma once

#include "jvmti/agent/blob_kinds.h"
#include "jvmti/agent/code_heap.h"

/* Records generated code, whether or not probes are on. */
void probes_add_code(const struct blob_kind *kind, struct span code, const struct blob *blob);

/* Call once the JVM has started and its code has been added. Logs the stubs that cannot be probed,
 * or why it failed. C2's late stubs are moved when they are finished. */
bool probes_enable(void);

/* Gives the pages back to the JVM. */
void probes_disable(void);

/* After that, once no callback runs. */
void probes_close(void);
