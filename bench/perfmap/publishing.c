/* Each sink beside what a JIT would write for itself: stdio, with a flush for each function. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench/perfmap/measure.h"

enum {
    COUNT = 1024 * BATCH,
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
    } cases[] = {
        {"default sinks, one at a time", PERFMAP_SINKS_DEFAULT, 1, MAP | DUMP},
        {"journal, one at a time", PERFMAP_SINK_JOURNAL, 1, MAP},
        {"perf map, one at a time", MAP, 1, MAP},
        {"jitdump, one at a time", DUMP, 1, DUMP},
        {"ring, one at a time", PERFMAP_SINK_RING, 1, MAP},
        {"gdb, one at a time", PERFMAP_SINK_GDB, 1, MAP},
        {"perf map, batches of 64", MAP, BATCH, MAP},
        {"jitdump, batches of 64", DUMP, BATCH, DUMP},
        {"no sink, batches of 64", PERFMAP_SINKS_NONE, BATCH, MAP},
    };
    static const char *const peers[] = {
        [MAP] = "stdio perf map", [DUMP] = "stdio jitdump", [MAP | DUMP] = "stdio, both"};
    const struct perfmap_symbol *symbols = make_symbols(COUNT);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double ours[ROUNDS], theirs[ROUNDS], guarded[ROUNDS], bare[ROUNDS];
        uint32_t written = cases[i].sink & (MAP | DUMP);
        size_t batch = cases[i].batch;
        for (size_t round = 0; round < ROUNDS; round++) {
            theirs[round] = time_stdio(symbols, cases[i].peer);
            ours[round] = time_sink(symbols, cases[i].sink, batch);
            if (!written)
                continue;
            guarded[round] =
                time_bare_appends(symbols, COUNT, (struct bare_work){written, batch, true});
            bare[round] =
                time_bare_appends(symbols, COUNT, (struct bare_work){written, batch, false});
        }
        print_speed(cases[i].work, median(ours), peers[cases[i].peer], median(theirs));
        if (written) {
            print_floor("the kernel's part alone", median(guarded), median(theirs));
            print_floor("its writes alone", median(bare), median(theirs));
        }
    }
}
