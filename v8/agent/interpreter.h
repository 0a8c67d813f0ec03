/* Tells tools where an interpreted frame keeps its function. */
#pragma once

#include <stubscope/perfmap.h>

/* Each such frame is built by a trampoline, which then calls the bytecode handlers. Does nothing
 * for any other builtin. */
void interpreter_describe(const struct perfmap_symbol *builtin);
