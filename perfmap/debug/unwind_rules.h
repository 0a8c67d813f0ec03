/* One function's call frame instructions, with what its CIE says of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct unwind_rules {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint8_t return_register;
    bool signal_frame;
    uint8_t personality_encoding; /* absolute, perhaps indirect */
    uint8_t lsda_encoding;
    uintptr_t personality;
    uintptr_t lsda;
    const uint8_t *initial; /* the CIE's instructions */
    size_t initial_size;
    const uint8_t *program; /* the FDE's */
    size_t program_size;
};
