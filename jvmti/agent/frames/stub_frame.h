/* The frames of all generated code but methods and the interpreter. */
#pragma once

#include "jvmti/agent/frames/steps.h"

/* `name` is the published one, without its group. */
void stub_frame_describe(const uint8_t *code, size_t size, const char *name, struct steps *steps);
