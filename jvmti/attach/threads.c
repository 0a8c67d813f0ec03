#include "jvmti/attach/threads.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define SAMPLED_MAX 65536

/* All zero for a thread that has ended. */
static struct process_identity thread_at(pid_t pid, const GArray *threads, guint index) {
    struct process_identity thread = {0};
    thread_identify(pid, g_array_index(threads, pid_t, index), &thread, NULL);
    return thread;
}

/* A frozen thread looks asleep, so only its cgroup tells. */
static bool is_frozen(pid_t pid) {
    static const struct {
        const char *controller, *mount, *file, *frozen;
    } freezers[] = {
        {"0::", "", "cgroup.events", "frozen 1"},
        {"0::", "unified", "cgroup.events", "frozen 1"},
        {":freezer:", "freezer", "freezer.state", "FR"}, /* FREEZING or FROZEN */
    };
    g_autofree char *groups = process_read_text(pid, "cgroup", NULL);
    for (size_t i = 0; groups && i < G_N_ELEMENTS(freezers); i++) {
        const char *group = strstr(groups, freezers[i].controller);
        if (!group)
            continue;
        group += strlen(freezers[i].controller);
        g_autofree char *path = g_strdup_printf("/sys/fs/cgroup/%s%.*s/%s", freezers[i].mount,
                                                (int)strcspn(group, "\n"), group, freezers[i].file);
        g_autofree char *state = NULL;
        if (g_file_get_contents(path, &state, NULL, NULL) && strstr(state, freezers[i].frozen))
            return true;
    }
    return false;
}

/* strace stops single threads all the time; a debugger stops them all. */
const char *why_suspended(pid_t pid) {
    if (is_frozen(pid))
        return "frozen";
    g_autoptr(GArray) threads = threads_of(pid);
    const char *reason = NULL;
    for (guint i = 0; i < threads->len; i++) {
        char state = thread_at(pid, threads, i).state;
        if (state == 'T')
            return "stopped";
        if (state == 't')
            reason = "stopped by a debugger";
        else if (state != 'Z')
            return NULL;
    }
    return reason;
}

static bool has_signal(uint64_t set, int signal) {
    return set >> (signal - 1) & 1;
}

/* HotSpot, unless it has -Xrs, blocks SIGQUIT and unblocks SIGSEGV in all its threads but one. Two
 * such threads prove a JVM: a program that merely loaded libjvm.so has none, and a fork has one. */
bool hotspot_handles_sigquit(pid_t pid) {
    g_autoptr(GArray) threads = threads_of(pid);
    unsigned found = 0;
    for (guint i = 0; i < threads->len && found < 2; i++) {
        struct process_identity thread = thread_at(pid, threads, i);
        found += has_signal(thread.caught_signals, SIGQUIT) &&
                 has_signal(thread.blocked_signals, SIGQUIT) &&
                 !has_signal(thread.blocked_signals, SIGSEGV);
    }
    return found == 2;
}

/* A stack lies right above its guard pages. The JVM makes those of the thread that starts it before
 * it makes a third thread. */
static bool may_be_stack(const struct process_mapping *below, const struct process_mapping *above) {
    return !below->inode && !above->inode && below->end == above->start &&
           below->end - below->start <= SAMPLED_MAX && above->end - above->start > SAMPLED_MAX;
}

bool touch_thread_stacks(pid_t pid) {
    g_autoptr(GArray) threads = threads_of(pid);
    g_autoptr(GArray) mappings = threads->len > 2 ? process_mappings(pid, NULL) : NULL;
    if (!mappings)
        return false;
    g_autofree char *path = process_path(pid, "mem");
    g_autofree char *bytes = g_malloc(SAMPLED_MAX);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (guint i = 1; fd >= 0 && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (may_be_stack(mapping - 1, mapping))
            (void)!pread(fd, bytes, SAMPLED_MAX, (off_t)(mapping->end - SAMPLED_MAX));
    }
    close_if_open(fd);
    return true;
}
