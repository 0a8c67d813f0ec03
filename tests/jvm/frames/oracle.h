/* What the tests of the agent's frames share. */
#pragma once

#include "jvmti/agent/frames/steps.h"

/* The last step of each kind up to the offset. */
struct frame_rules rules_at(const struct steps *steps, uint32_t offset);

/* What the agent's decoder and Zydis disagree on. NULL if nothing, if either refuses the
 * instruction, or on a processor that Zydis does not know. */
const char *decoder_fault(const uint8_t *code, size_t size);
