/* The frames of all generated code but methods and the interpreter. */
#pragma once

#include "jvmti/agent/blob_kinds.h"
#include "jvmti/agent/frames/steps.h"

void stub_frame_describe(const uint8_t *code, size_t size, const struct blob_kind *kind,
                         struct steps *steps);
