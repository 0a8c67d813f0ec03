#include "base/clock.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/proc_files.h"

#define INITIAL_TIME_NAMESPACE 0xeffffffa /* the kernel fixes this inode number */

/* A line is "CLOCK SECONDS NANOSECONDS". */
static int64_t offset_in(char *line) {
    char *at = line + strcspn(line, " ");
    int64_t seconds = strtoll(at, &at, 10);
    return seconds * NS_PER_SECOND + strtoll(at, NULL, 10);
}

struct clock_offsets clock_offsets_of(pid_t thread) {
    uint64_t namespace = process_namespace(thread, "time");
    if (namespace == INITIAL_TIME_NAMESPACE ||
        (!namespace && errno == ENOENT && process_namespace(thread, "mnt")))
        return (struct clock_offsets){0};
    /* The file describes the namespace of future children, which unshare makes another. */
    g_autofree char *text = namespace ? process_read_text(thread, "timens_offsets", NULL) : NULL;
    if (!text || !strchr(text, '\n') || namespace != process_namespace(thread, "time_for_children"))
        return (struct clock_offsets){CLOCK_OFFSET_UNKNOWN, CLOCK_OFFSET_UNKNOWN};
    return (struct clock_offsets){offset_in(text), offset_in(strchr(text, '\n'))};
}

static int64_t or_zero(int64_t offset) {
    return offset == CLOCK_OFFSET_UNKNOWN ? 0 : offset;
}

struct clock_offsets clock_own_offsets(void) {
    static struct clock_offsets own;
    static gsize once;
    if (g_once_init_enter(&once)) {
        struct clock_offsets found = clock_offsets_of(OWN_PROCESS);
        own = (struct clock_offsets){or_zero(found.monotonic), or_zero(found.boottime)};
        g_once_init_leave(&once, 1);
    }
    return own;
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_now_ns(void) {
    return clock_from_local(read_clock(CLOCK_MONOTONIC), clock_own_offsets().monotonic);
}

uint64_t clock_suspended_ns(void) {
    uint64_t since_boot =
        clock_from_local(read_clock(CLOCK_BOOTTIME), clock_own_offsets().boottime);
    return since_boot - MIN(since_boot, clock_now_ns());
}

uint64_t clock_to_local(uint64_t time, int64_t offset) {
    uint64_t shifted;
    if (!time || __builtin_add_overflow(time, or_zero(offset), &shifted))
        return time && offset < 0 ? 1 : time;
    return MAX(shifted, 1);
}

uint64_t clock_from_local(uint64_t time, int64_t offset) {
    return clock_to_local(time, -or_zero(offset));
}

int64_t clock_tick_ns(void) {
    return NS_PER_SECOND / sysconf(_SC_CLK_TCK);
}

/* Unsigned, because the kernel's sum wraps for a start before the reader's clock began. */
int64_t clock_start_ns(uint64_t ticks, int64_t boottime_offset) {
    return (int64_t)(ticks * (uint64_t)clock_tick_ns() - (uint64_t)or_zero(boottime_offset));
}

int64_t clock_age_ns(uint64_t ticks) {
    return (int64_t)read_clock(CLOCK_BOOTTIME) - clock_start_ns(ticks, 0);
}
