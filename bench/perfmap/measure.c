#include "bench/perfmap/measure.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

void must(int result) {
    if (result < 0) {
        fprintf(stderr, "bench_perfmap: %s\n", strerror(-result));
        exit(1);
    }
}

static void give_up(void *context, const struct perfmap_diagnostic *diagnostic) {
    (void)context;
    fprintf(stderr, "bench_perfmap: %s\n", diagnostic->message);
    exit(1);
}

struct perfmap *open_with(uint32_t sinks, enum perfmap_code_cache cache) {
    struct perfmap_options options = {
        .size = sizeof options, .sinks = sinks, .code_cache = cache, .diagnostic = give_up};
    struct perfmap *map;
    must(perfmap_open(&options, &map));
    return map;
}

const char *perf_map_path(void) {
    static char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    return path;
}

void close_and_clean(struct perfmap *map) {
    perfmap_close(map);
    unlink(perf_map_path());
    DIR *folder = opendir(".");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!strncmp(entry->d_name, "stubscope-", 10) || !strncmp(entry->d_name, "jit-", 4))
            unlink(entry->d_name);
    if (folder)
        closedir(folder);
}

struct perfmap_symbol *make_symbols(size_t count) {
    struct perfmap_symbol *symbols = malloc(count * sizeof *symbols);
    char *names = malloc(count * NAME_SIZE);
    uint8_t *code = malloc(count * CODE_STRIDE);
    if (!symbols || !names || !code)
        exit(1);
    memset(code, 0x90, count * CODE_STRIDE);
    for (size_t i = 0; i < count; i++) {
        char *name = names + i * NAME_SIZE;
        snprintf(name, NAME_SIZE, "Module::function_%07u", (unsigned)i);
        symbols[i] = (struct perfmap_symbol){
            .name = name, .code = code + i * CODE_STRIDE, .size = CODE_SIZE};
    }
    return symbols;
}

static int ascending(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

double median(double samples[ROUNDS]) {
    qsort(samples, ROUNDS, sizeof *samples, ascending);
    return samples[ROUNDS / 2];
}

void print_speed(const char *work, double ours, const char *peer, double theirs) {
    printf("%-30s %7.1f ns   %-18s %7.1f ns   %5.2f times as fast\n", work, ours, peer, theirs,
           theirs / ours);
}

void print_floor(const char *part, double floor, double theirs) {
    printf("  %-28s %7.1f ns   %29s   %5.2f\n", part, floor, "", theirs / floor);
}
