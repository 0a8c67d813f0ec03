/* The frame of a compiled regular expression. It backtracks by indirect jumps, so tools cannot
 * follow its code to a return, as they do with V8's other code. */
#pragma once

#include "v8/agent/source.h"

/* Adds no steps if the code is not as expected. */
void regexp_add_frame(struct source *source, const uint8_t *code, size_t size);
