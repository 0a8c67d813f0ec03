/* Inside our programs, a time is nanoseconds of CLOCK_MONOTONIC in the initial time namespace, as
 * perf's samples and BPF's clock are. Convert where a time comes from a process, or goes to one. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "perfmap/base/clock.h"

#define NS_PER_MS 1000000

/* The conversions treat it as 0. */
#define CLOCK_OFFSET_UNKNOWN INT64_MIN

/* The nanoseconds that a time namespace adds to the initial one's clocks. */
struct clock_offsets {
    int64_t monotonic;
    int64_t boottime;
};

/* Unknown for a thread that has exited, that we may not inspect, or that has made a new namespace
 * for its children from inside another. */
struct clock_offsets clock_offsets_of(pid_t thread);
struct clock_offsets clock_own_offsets(void);

uint64_t clock_now_ns(void);

/* How long the machine has been suspended since it booted, which that clock leaves out. */
uint64_t clock_suspended_ns(void);

/* From and to the clock of a namespace with that offset. 0 stays 0, and no other time becomes 0. */
uint64_t clock_from_local(uint64_t time, int64_t offset);
uint64_t clock_to_local(uint64_t time, int64_t offset);

/* /proc/PID/stat counts a process's start in ticks, and adds its reader's boottime offset. This
 * gives the initial namespace's CLOCK_BOOTTIME, up to a tick early. */
int64_t clock_start_ns(uint64_t ticks, int64_t boottime_offset);
