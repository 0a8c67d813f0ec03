/* The instructions of a recorded process, from its files or its jitdumps. */
#pragma once

#include "profile/process/recorded_process.h"
#include "profile/unwind/instructions.h"

/* A process at the time of a sample. */
struct moment {
    struct recorded_process *process;
    uint64_t time;
};

/* Returns how many bytes are known from the address on. */
size_t read_code(struct moment moment, uint64_t address, uint8_t *bytes, size_t size);

/* Reads from the file alone. False if that has nothing before the pc. */
bool read_code_around(const struct mapping *mapping, uint64_t pc, struct code_around *code);
