/* The frame of a compiled regular expression. It backtracks by indirect jumps, so tools cannot
 * follow its code to a return, as they do with V8's other code. */
#pragma once

#include <stubscope/perfmap.h>

#define REGEXP_STEPS_MAX 16

/* Returns how many steps there are: 0 if the code is not as expected. */
size_t regexp_frame(const uint8_t *code, size_t size,
                    struct perfmap_frame_step steps[REGEXP_STEPS_MAX]);
