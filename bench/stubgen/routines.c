/* Prints "WHO WORK BYTES NANOSECONDS" for copies and checksums, measured as Routines.java does. */
#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#include "bench/stubgen/harness.h"

enum {
    ARENA = 4 << 20,
    PLACEMENTS = 16,
    ROUNDS = 12,
    BYTES_PER_TIMING = 4 << 20,
    MOST_CALLS = 20000,
};

static const size_t copy_sizes[] = {8, 64, 512, 4096, 65536, 1 << 20};
static const size_t crc_sizes[] = {4096, 65536, 1 << 20};
static const struct stub_routines *routines;

typedef void work(uint8_t *from, uint8_t *to, size_t size, size_t calls);

static void our_copy(uint8_t *from, uint8_t *to, size_t size, size_t calls) {
    stub_arraycopy *copy = routines->array[STUB_JBYTE].arraycopy;
    while (calls-- > 0)
        copy(from, to, size);
}

static void glibc_copy(uint8_t *from, uint8_t *to, size_t size, size_t calls) {
    static void *(*volatile const hidden)(void *, const void *, size_t) = memmove;
    void *(*copy)(void *, const void *, size_t) = hidden;
    while (calls-- > 0)
        copy(to, from, size);
}

static void our_crc(uint8_t *from, uint8_t *to, size_t size, size_t calls) {
    uint32_t crc = 0;
    while (calls-- > 0)
        crc = routines->updateBytesCRC32(crc, from, size);
    *to = (uint8_t)crc;
}

/* The mean over every alignment that a Java array can have, each at its best. Half of the
 * destinations are aligned like their source. */
static void measure(const char *name, work *run, uint8_t *arena, size_t size) {
    size_t calls = BYTES_PER_TIMING / size < MOST_CALLS ? BYTES_PER_TIMING / size : MOST_CALLS;
    double sum = 0;
    for (size_t placement = 0; placement < PLACEMENTS; placement++) {
        uint8_t *from = arena + placement % 8 * 8;
        uint8_t *to = from + ARENA / 2 + 2048 + placement / 8 * 24;
        double best = INFINITY;
        for (int round = 0; round < ROUNDS; round++) {
            double start = now_ns();
            run(from, to, size, calls);
            best = fmin(best, now_ns() - start);
        }
        sum += best / (double)calls;
    }
    printf("%s %zu %f\n", name, size, sum / PLACEMENTS);
}

int main(void) {
    struct stubgen *generator = open_generator();
    if (stubgen_generate_routines(generator, STUB_PHASE_ALL) < 0)
        errx(1, "%s", stubgen_error_message(generator));
    routines = stubgen_routines(generator);
    static _Alignas(4096) uint8_t arena[ARENA];
    for (size_t i = 0; i < ARENA; i++)
        arena[i] = (uint8_t)random();
    routines->array[STUB_JBYTE].arraycopy(arena + 1, arena + ARENA / 2, ARENA / 4);
    if (routines->updateBytesCRC32(0, arena + ARENA / 2, ARENA / 4) !=
        crc32(0, arena + 1, ARENA / 4))
        errx(1, "the CRC of a copy is not zlib's of the original");
    for (size_t i = 0; i < sizeof copy_sizes / sizeof *copy_sizes; i++) {
        measure("stubscope copy", our_copy, arena, copy_sizes[i]);
        measure("glibc copy", glibc_copy, arena, copy_sizes[i]);
    }
    for (size_t i = 0; i < sizeof crc_sizes / sizeof *crc_sizes; i++)
        measure("stubscope crc32", our_crc, arena, crc_sizes[i]);
    return 0;
}
