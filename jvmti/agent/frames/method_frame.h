/* The frame of a compiled method, or of a native method's wrapper. */
#pragma once

#include "jvmti/agent/frames/steps.h"

/* What the JVM knows of a method's code. An offset that lies outside the code stands for none. */
struct method_layout {
    uint32_t verified_entry; /* behind the receiver check */
    uint32_t osr_entry;
    uint32_t frame_complete; /* behind the prologue */
    uint32_t stubs;          /* the stubs of its calls, and then its handlers */
    uint32_t exception_handler;
    uint32_t deopt_handlers[2]; /* for most calls, and for those of method handles */
    int32_t frame_size;         /* in bytes, with the return address */
    int32_t original_pc;        /* from sp: where a deoptimized frame keeps its pc */
    bool is_native;
};

void method_frame_describe(const uint8_t *code, size_t size, const struct method_layout *layout,
                           struct steps *steps);
