/* Each sink beside what a JIT would write for itself: stdio, with a flush for each function. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench/perfmap/measure.h"

enum {
    COUNT = 1024 * BATCH,
    LINE_SIZE = 41,
    JITDUMP_SIZE = 281,
    MAP = PERFMAP_SINK_PERFMAP,
    DUMP = PERFMAP_SINK_JITDUMP
};

static void write_map_line(FILE *file, const struct perfmap_symbol *symbol) {
    fprintf(file, "%lx %zx %s\n", (unsigned long)symbol->code, symbol->size, symbol->name);
    fflush(file);
}

static void write_jitdump_load(FILE *file, const struct perfmap_symbol *symbol) {
    size_t name_size = strlen(symbol->name) + 1;
    uint64_t address = (uintptr_t)symbol->code;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    uint64_t load[7] = {(sizeof load + name_size + symbol->size) << 32,
                        (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec,
                        0,
                        address,
                        address,
                        symbol->size,
                        address};
    fwrite(load, sizeof load, 1, file);
    fwrite(symbol->name, name_size, 1, file);
    fwrite(symbol->code, symbol->size, 1, file);
    fflush(file);
}

/* Writes the files of those two sinks that are among `sinks`. */
static double time_stdio(const struct perfmap_symbol *symbols, uint32_t sinks) {
    FILE *map = fopen(perf_map_path(), "wx"), *dump = fopen("jit-peer.dump", "wx");
    if (!map || !dump)
        exit(1);
    double start = now_ns();
    for (size_t i = 0; i < COUNT; i++) {
        if (sinks & PERFMAP_SINK_PERFMAP)
            write_map_line(map, &symbols[i]);
        if (sinks & PERFMAP_SINK_JITDUMP)
            write_jitdump_load(dump, &symbols[i]);
    }
    double each = (now_ns() - start) / COUNT;
    unlink(perf_map_path());
    unlink("jit-peer.dump");
    fclose(map);
    fclose(dump);
    return each;
}

static double time_sink(const struct perfmap_symbol *symbols, uint32_t sink, size_t batch) {
    struct perfmap *map = open_with(sink, PERFMAP_CACHE_UNSET);
    double start = now_ns();
    for (size_t i = 0; i < COUNT; i += batch)
        must(perfmap_publish_batch(map, symbols + i, batch));
    double each = (now_ns() - start) / COUNT;
    close_and_clean(map);
    return each;
}

void bench_publish(void) {
    static const struct {
        const char *work;
        uint32_t sink;
        size_t batch;
        uint32_t peer;
        size_t record_size;
    } cases[] = {
        {"default sinks, one at a time", PERFMAP_SINKS_DEFAULT, 1, MAP | DUMP, 0},
        {"journal, one at a time", PERFMAP_SINK_JOURNAL, 1, MAP, 0},
        {"perf map, one at a time", MAP, 1, MAP, LINE_SIZE},
        {"jitdump, one at a time", DUMP, 1, DUMP, JITDUMP_SIZE},
        {"ring, one at a time", PERFMAP_SINK_RING, 1, MAP, 0},
        {"gdb, one at a time", PERFMAP_SINK_GDB, 1, MAP, 0},
        {"perf map, batches of 64", MAP, BATCH, MAP, LINE_SIZE},
        {"jitdump, batches of 64", DUMP, BATCH, DUMP, JITDUMP_SIZE},
        {"no sink, batches of 64", PERFMAP_SINKS_NONE, BATCH, MAP, 0},
    };
    static const char *const peers[] = {
        [MAP] = "stdio perf map", [DUMP] = "stdio jitdump", [MAP | DUMP] = "stdio, both"};
    const struct perfmap_symbol *symbols = make_symbols(COUNT);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double ours[ROUNDS], theirs[ROUNDS], bare[ROUNDS];
        for (size_t round = 0; round < ROUNDS; round++) {
            theirs[round] = time_stdio(symbols, cases[i].peer);
            ours[round] = time_sink(symbols, cases[i].sink, cases[i].batch);
            if (cases[i].record_size)
                bare[round] = time_bare_appends(COUNT, cases[i].batch, cases[i].record_size);
        }
        print_speed(cases[i].work, median(ours), peers[cases[i].peer], median(theirs));
        if (cases[i].record_size)
            print_floor(median(bare), median(theirs));
    }
}
