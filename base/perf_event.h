/* libc has no wrapper for this system call. */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A descriptor, or -1 with errno. Thread 0 is the caller, and processor -1 is any. */
static inline int open_perf_event(struct perf_event_attr attr, pid_t thread, int processor) {
    return (int)syscall(SYS_perf_event_open, &attr, thread, processor, -1, PERF_FLAG_FD_CLOEXEC);
}
