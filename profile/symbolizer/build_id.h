/* The hash that a linker leaves in an ELF file, and the kernel in a mapping event. */
#pragma once

#include <stdint.h>

#define BUILD_ID_MAX 20

struct build_id {
    uint8_t size; /* 0 if unknown */
    uint8_t bytes[BUILD_ID_MAX];
};
