#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>

/* For future children. Each offset is "SECONDS NANOSECONDS". */
static inline bool make_time_namespace(const char *monotonic, const char *boottime) {
    FILE *file = unshare(CLONE_NEWTIME) == 0 ? fopen("/proc/self/timens_offsets", "we") : NULL;
    if (file)
        fprintf(file, "monotonic %s\nboottime %s\n", monotonic, boottime);
    return file && fclose(file) == 0;
}
