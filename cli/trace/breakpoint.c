#include "cli/trace/breakpoint.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/perf_event.h"
#include "base/proc_files.h"

#define ATTEMPTS 20

#ifdef __x86_64__
#define INSTRUCTION_LENGTH sizeof(long) /* the only value that the kernel takes */
#else
#define INSTRUCTION_LENGTH HW_BREAKPOINT_LEN_4
#endif

static int open_event(pid_t thread, uint64_t address) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attributes,
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = address,
        .bp_len = INSTRUCTION_LENGTH,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .inherit = 1,
        .inherit_thread = 1,
        .remove_on_exec = 1,
    };
    return open_perf_event(attributes, thread, -1);
}

/* Returns an errno. */
static int open_events(GArray *events, const GArray *threads, uint64_t address) {
    for (unsigned i = 0; i < threads->len; i++) {
        int event = open_event(g_array_index(threads, pid_t, i), address);
        if (event >= 0)
            g_array_append_val(events, event);
        else if (errno != ESRCH)
            return errno;
    }
    return events->len ? 0 : ESRCH;
}

/* The kernel lists threads in the order of their creation, so a new one comes last. */
static bool has_new_thread(pid_t pid, const GArray *known) {
    g_autoptr(GArray) threads = threads_of(pid);
    for (unsigned i = 0; threads->len && i < known->len; i++)
        if (g_array_index(known, pid_t, i) == g_array_index(threads, pid_t, threads->len - 1))
            return false;
    return threads->len > 0;
}

/* We cannot tell whether a thread that started meanwhile has inherited the breakpoint, and a second
 * breakpoint would count it twice. So we start again. */
struct breakpoint *breakpoint_set(pid_t pid, uint64_t address) {
    struct breakpoint *breakpoint = g_new(struct breakpoint, 1);
    *breakpoint = (struct breakpoint){g_array_new(FALSE, FALSE, sizeof(int)), true};
    int error = 0;
    for (int i = 0; i < ATTEMPTS && breakpoint->may_miss_threads && !error; i++) {
        close_all(breakpoint->events);
        g_autoptr(GArray) threads = threads_of(pid);
        error = open_events(breakpoint->events, threads, address);
        breakpoint->may_miss_threads = has_new_thread(pid, threads);
    }
    if (!error)
        return breakpoint;
    breakpoint_free(breakpoint);
    errno = error;
    return NULL;
}

void breakpoint_free(struct breakpoint *breakpoint) {
    close_all(breakpoint->events);
    g_array_unref(breakpoint->events);
    g_free(breakpoint);
}

uint64_t breakpoint_count(const struct breakpoint *breakpoint) {
    uint64_t sum = 0;
    for (unsigned i = 0; i < breakpoint->events->len; i++) {
        uint64_t count;
        if (read(g_array_index(breakpoint->events, int, i), &count, sizeof count) == sizeof count)
            sum += count;
    }
    return sum;
}
