#include "base/clock.h"

#include <glib.h>

#include "base/proc_files.h"
#include "perfmap/files/process.h"

struct clock_offsets clock_offsets_of(pid_t thread) {
    g_autofree char *folder = process_path(thread, "");
    struct time_offsets found = pm_process_time_offsets(folder);
    return found.known ? (struct clock_offsets){found.monotonic_ns, found.boottime_ns}
                       : (struct clock_offsets){CLOCK_OFFSET_UNKNOWN, CLOCK_OFFSET_UNKNOWN};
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

uint64_t clock_now_ns(void) {
    return clock_from_local(clock_ns(CLOCK_MONOTONIC), clock_own_offsets().monotonic);
}

uint64_t clock_suspended_ns(void) {
    uint64_t since_boot = clock_from_local(clock_ns(CLOCK_BOOTTIME), clock_own_offsets().boottime);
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

/* Unsigned, because the kernel's sum wraps for a start before the reader's clock began. */
int64_t clock_start_ns(uint64_t ticks, int64_t boottime_offset) {
    return (int64_t)(ticks * (uint64_t)clock_tick_ns() - (uint64_t)or_zero(boottime_offset));
}
