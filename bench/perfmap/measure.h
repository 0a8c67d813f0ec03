/* What libperfmap's benchmarks share. */
#pragma once

#include <stdbool.h>
#include <stubscope/perfmap.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    CODE_SIZE = 200,
    CODE_STRIDE = 208,
    BATCH = 64,
    NAME_SIZE = 32,
    ROUNDS = 9
};

/* Processor time, in the kernel too, which other work on the machine disturbs least. */
double now_ns(void);
/* Ends the program if a call failed. */
void must(int result);
struct perfmap *open_with(uint32_t sinks, enum perfmap_code_cache cache);
/* Also removes the files. */
void close_and_clean(struct perfmap *map);
const char *perf_map_path(void);

/* Functions of CODE_SIZE bytes, side by side, with names of 24 bytes. They are never freed. */
struct perfmap_symbol *make_symbols(size_t count);
double median(double samples[ROUNDS]);
void print_speed(const char *work, double ours, const char *peer, double theirs);
void print_floor(const char *part, double floor, double theirs);

struct bare_work {
    uint32_t sinks;
    size_t batch;
    bool guarded; /* with the checks of each descriptor and of the file size limit */
};

/* Nanoseconds for each symbol: the system calls of the perf map and the jitdump. */
double time_bare_appends(const struct perfmap_symbol *symbols, size_t count, struct bare_work work);
/* Nanoseconds for each function: getting and filling new pages of a cache. */
double time_bare_pages(size_t count, size_t bytes_each, enum perfmap_code_cache cache);

/* Nanoseconds for each of `count` calls of a dual-mapped JitRuntime::add. */
double time_asmjit(const void *code, size_t count);

void bench_publish(void);
void bench_install(void);
void bench_lookup(void);
void bench_open(void);
void bench_memory(void);
void bench_cycles(void);

#ifdef __cplusplus
}
#endif
