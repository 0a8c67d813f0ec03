/* Facts about this process. Those from /proc are zero or false where it is not mounted. */
#pragma once

#include <stdbool.h>
#include <stubscope/journal.h>
#include <sys/stat.h>
#include <time.h>

#define NS_PER_SECOND 1000000000ULL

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

/* What this process's time namespace adds to the initial one's clocks. Zero unless `known`. */
struct time_offsets {
    bool known;
    int64_t monotonic_ns;
    int64_t boottime_ns;
};
struct time_offsets pm_process_time_offsets(void);

uint64_t pm_process_random_id(void);
/* Fills in the members that say whose journal it is. */
void pm_process_describe(struct perfmap_journal_header *header);
bool pm_process_started_after(struct timespec written);
bool pm_process_maps_as_code(const char *path);

enum other_writer {
    WRITER_NONE,
    WRITER_APPENDS,
    WRITER_OVERWRITES,
};
/* Looks for other descriptors that write to the same file as `own`, and gives the worst kind. */
enum other_writer pm_process_other_writer(int own);
