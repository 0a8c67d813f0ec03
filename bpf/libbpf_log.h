#pragma once

#include <bpf/libbpf.h>
#include <stdlib.h>

/* libbpf takes many lines to say what errno says. Call this before using it. */
static inline void silence_libbpf(void) {
    if (!getenv("STUBSCOPE_BPF_DEBUG"))
        libbpf_set_print(NULL);
}
