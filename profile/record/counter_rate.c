#include "profile/record/counter_rate.h"

#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MEASURED_NS 5000000
#define TURNS_BETWEEN_READINGS 500000
/* Bounds the wait for a counter that other users keep off the processor. */
#define MOST_READINGS 100

struct reading {
    uint64_t count;
    uint64_t running_ns;
};

uint64_t counter_rate(enum perf_type_id type, uint64_t config) {
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = type,
        .config = config,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return 0;

    /* The first reading leaves out the opening, which is slow in a guest and counts nothing. */
    struct reading first = {0};
    bool readable = read(fd, &first, sizeof first) == sizeof first;
    struct reading last = first;
    for (int i = 0; i < MOST_READINGS && last.running_ns - first.running_ns < MEASURED_NS; i++) {
        for (volatile int turn = 0; turn < TURNS_BETWEEN_READINGS; turn++)
            continue;
        readable &= read(fd, &last, sizeof last) == sizeof last;
    }
    close(fd);
    uint64_t running_ns = last.running_ns - first.running_ns;
    if (!readable || running_ns == 0)
        return 0;
    return (uint64_t)(1e9 * (double)(last.count - first.count) / (double)running_ns);
}
