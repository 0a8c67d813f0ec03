/* libc has no wrapper for this system call. */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* For all that runs on the processor within a cgroup, given by a descriptor of its folder. */
static inline int open_cgroup_event(struct perf_event_attr attr, int cgroup, int processor) {
    return (int)syscall(SYS_perf_event_open, &attr, cgroup, processor, -1,
                        PERF_FLAG_FD_CLOEXEC | PERF_FLAG_PID_CGROUP);
}

/* A descriptor, or -1 with errno. Thread 0 is the caller, and processor -1 is any. */
static inline int open_perf_event(struct perf_event_attr attr, pid_t thread, int processor) {
    return (int)syscall(SYS_perf_event_open, &attr, thread, processor, -1, PERF_FLAG_FD_CLOEXEC);
}
