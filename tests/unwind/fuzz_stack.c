/* Any registers, stack and chain, in the real code of this process. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/fuzz.h"
#include "tests/unwind/fixture.h"

#define SP 0x7f0000
#define GENERATED 0x10000
#define CHAIN_DEPTH 4
#define HEAD_WORDS (REGISTER_COUNT + 1 + CHAIN_DEPTH)

/* Random words would seldom be addresses. */
static uint64_t word_from(uint32_t bits) {
    uint32_t offset = bits >> 3;
    switch (bits & 7) {
    case 0 ... 1:
        return SP + offset % 256 * 8;
    case 2 ... 3:
        return (uintptr_t)g_strdup + offset % 0x20000;
    case 4:
        return (uintptr_t)getcontext - 0x4000 + offset % 0x100000;
    case 5:
        return GENERATED + offset % 64;
    default:
        return offset;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct fixture fixture;
    if (!fixture.unwinder) {
        fixture = fixture_new();
        fixture_map_libraries(&fixture);
        fixture_map(&fixture, "", GENERATED, 64, 0);
    }
    size_t count = MIN(size, SAMPLE_MAX_STACK / 2) / sizeof(uint32_t);
    if (count <= HEAD_WORDS)
        return 0;
    g_autofree uint64_t *words = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, data + i * sizeof bits, sizeof bits);
        words[i] = word_from(bits);
    }
    uint8_t choices = data[size - 1];
    struct sample sample = {
        .addresses = words + REGISTER_COUNT + 1,
        .depth = CHAIN_DEPTH,
        .kernel_depth = choices & 1,
        .chain_is_cut = choices & 2,
        .registers = {words[REGISTER_COUNT], choices & 4 ? UINT32_MAX : words[0], {0}},
        .stack = choices & 8 ? NULL : (const uint8_t *)(words + HEAD_WORDS),
        .stack_size = (uint32_t)((count - HEAD_WORDS) * sizeof *words),
    };
    memcpy(sample.registers.values, words, sizeof sample.registers.values);
    sample.registers.values[REGISTER_SP] = SP;
    struct recorded_process *process = process_table_find(fixture.processes, getpid(), TIME_LATEST);
    process->frame_pointers = (enum frame_pointers)(choices >> 4 & 3);
    unwinder_refresh(fixture.unwinder);

    const struct call_stack *stack = fixture_unwind(&fixture, sample);
    for (size_t i = stack->kernel_depth + 1; sample.stack && i < stack->depth; i++)
        if (!recorded_process_mapping(process, stack->frames[i].address, TIME_LATEST))
            abort();
    return 0;
}
