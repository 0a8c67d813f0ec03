/* Any bytes as a JIT's rules, and as a mapped file with its tables and its code. */
#include <stdlib.h>
#include <unistd.h>

#include "profile/unwind/cfi.h"
#include "tests/support/fuzz.h"
#include "tests/unwind/fixture.h"

#define START 0x100000
#define SP 0x7f0000
#define PLACES 24

/* libelf 0.188 loses a buffer where a corrupt file makes it read one section twice. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libelf.so";
}

static void run_as_rules(const uint8_t *data, size_t size, const struct sample *sample) {
    size_t initial = MIN(data[0] % 16U, size - 1);
    const struct unwind_rules rules = {1,
                                       -8,
                                       data[0] & 16 ? 16 : 30,
                                       data[0] & 32,
                                       .initial = data + 1,
                                       .initial_size = initial,
                                       .program = data + 1 + initial,
                                       .program_size = size - 1 - initial};
    struct stack_copy copy = {sample->stack, SP, sample->stack_size, 0};
    struct frame_state frame = {sample->registers, data[0] & 64}, caller;
    struct row row;
    for (uint64_t offset = 0; offset < 200; offset += 7)
        if (cfi_row_at(&rules, offset, &row))
            row_apply(&row, &copy, &frame, &caller);
}

static char *path;

static void remove_file(void) {
    unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static int fd = -1;
    if (fd < 0) {
        fd = g_file_open_tmp(NULL, &path, NULL);
        atexit(remove_file);
    }
    if (size == 0)
        return 0;
    uint64_t words[64];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = i % 2 ? START + i * 37 % size : SP + 8 * (i + 2);
    struct sample sample = {.registers = {0, UINT32_MAX, {[REGISTER_SP] = SP, [REGISTER_FP] = SP}},
                            .stack = (const uint8_t *)words,
                            .stack_size = sizeof words};
    run_as_rules(data, size, &sample);

    /* A file takes far longer. This is the first byte of an ELF file. */
    if (data[0] != 0x7f || ftruncate(fd, 0) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        return 0;
    struct fixture fixture = fixture_new();
    fixture_map(&fixture, path, START, size, 0);
    for (size_t offset = 0; offset < size; offset += size / PLACES + 1) {
        sample.registers.pc = START + offset;
        fixture_unwind(&fixture, sample);
    }
    fixture_clear(&fixture);
    return 0;
}
