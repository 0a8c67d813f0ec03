/* Times as nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND INT64_C(1000000000)

static inline uint64_t timespec_ns(struct timespec time) {
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return timespec_ns(time);
}

static inline uint64_t monotonic_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

static inline int64_t clock_tick_ns(void) {
    return NS_PER_SECOND / sysconf(_SC_CLK_TCK);
}

/* The nanoseconds since a process's start that we have read ourselves, in /proc/PID/stat. The
 * product is unsigned, because the kernel's sum wraps for a start before our clock began. */
static inline int64_t clock_age_ns(uint64_t ticks) {
    return (int64_t)(clock_ns(CLOCK_BOOTTIME) - ticks * (uint64_t)clock_tick_ns());
}
