#include "jvmti/attach/threads.h"

#include <signal.h>
#include <string.h>

#include "base/proc_files.h"
#include "base/process.h"

/* Empty for a thread that has ended. */
static char *thread_status(pid_t pid, const GArray *threads, guint index) {
    g_autofree char *file = g_strdup_printf("task/%d/status", g_array_index(threads, pid_t, index));
    return process_read_text(pid, file, NULL) ?: g_strdup("");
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
        g_autofree char *status = thread_status(pid, threads, i);
        if (strstr(status, "\nState:\tT"))
            return "stopped";
        if (strstr(status, "\nState:\tt"))
            reason = "stopped by a debugger";
        else if (!strstr(status, "\nState:\tZ"))
            return NULL;
    }
    return reason;
}

static bool has_signal(const char *status, const char *label, int signal) {
    const char *line = strstr(status, label);
    return line && g_ascii_strtoull(line + strlen(label), NULL, 16) >> (signal - 1) & 1;
}

/* HotSpot, unless it has -Xrs, blocks SIGQUIT and unblocks SIGSEGV in all its threads but one. A
 * program that has merely loaded libjvm.so has no such thread, and a JVM's forked child has one. */
bool hotspot_handles_sigquit(pid_t pid) {
    g_autoptr(GArray) threads = threads_of(pid);
    unsigned found = 0;
    for (guint i = 0; i < threads->len && found < 2; i++) {
        g_autofree char *status = thread_status(pid, threads, i);
        found += has_signal(status, "\nSigCgt:", SIGQUIT) &&
                 has_signal(status, "\nSigBlk:", SIGQUIT) &&
                 !has_signal(status, "\nSigBlk:", SIGSEGV);
    }
    return found == 2;
}
