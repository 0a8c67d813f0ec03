/* What both programs need: a generator that writes no files, and a clock. */
#pragma once

#include <err.h>
#include <time.h>

#include <stubscope/perfmap.h>
#include <stubscope/stub_routines.h>

static inline struct stubgen *open_generator(void) {
    struct perfmap_options options = {
        .size = sizeof options, .sinks = PERFMAP_SINKS_NONE, .code_cache = PERFMAP_CACHE_ANONYMOUS};
    struct perfmap *perfmap;
    struct stubgen *generator;
    if (perfmap_open(&options, &perfmap) < 0 || stubgen_open(perfmap, NULL, &generator) < 0)
        errx(1, "cannot open a generator");
    return generator;
}

static inline double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}
