#include "jvmti/attach/proc.h"

#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

char *read_proc(pid_t pid, const char *file) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    char *text;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, NULL))
        return g_strdup("");
    for (gsize i = 0; i < size; i++)
        if (!text[i])
            text[i] = '\n';
    return text;
}

guint64 status_number(const char *status, const char *label, unsigned column, unsigned base) {
    const char *line = strstr(status, label);
    char *next = line ? strchr(line, '\t') : NULL;
    guint64 number = 0;
    for (unsigned i = 0; next && *next == '\t' && i <= column; i++)
        number = g_ascii_strtoull(next, &next, base);
    return number;
}

char *mapped_file(pid_t pid, const char *pattern, guint64 *start) {
    g_autofree char *maps = read_proc(pid, "maps");
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_suffix(*line, " (deleted)"))
            *strrchr(*line, ' ') = '\0';
        const char *path = strchr(*line, '/');
        if (!path || !g_pattern_match_simple(pattern, *line))
            continue;
        if (start)
            *start = g_ascii_strtoull(*line, NULL, 16);
        return g_strdup(path);
    }
    return NULL;
}

static GDir *open_threads(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return g_dir_open(path, 0, NULL);
}

static char *next_thread_status(pid_t pid, GDir *threads) {
    const char *id = threads ? g_dir_read_name(threads) : NULL;
    g_autofree char *file = id ? g_strdup_printf("task/%s/status", id) : NULL;
    return file ? read_proc(pid, file) : NULL;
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
    g_autofree char *groups = read_proc(pid, "cgroup");
    for (size_t i = 0; i < G_N_ELEMENTS(freezers); i++) {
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
    g_autoptr(GDir) threads = open_threads(pid);
    const char *reason = NULL;
    while (true) {
        g_autofree char *status = next_thread_status(pid, threads);
        if (!status)
            return reason;
        if (strstr(status, "\nState:\tT"))
            return "stopped";
        if (strstr(status, "\nState:\tt"))
            reason = "stopped by a debugger";
        else if (!strstr(status, "\nState:\tZ"))
            return NULL;
    }
}

static bool has_signal(const char *status, const char *label, int signal) {
    return status_number(status, label, 0, 16) >> (signal - 1) & 1;
}

/* HotSpot, unless it has -Xrs, blocks SIGQUIT and unblocks SIGSEGV in all its threads but one. A
 * program that has merely loaded libjvm.so has no such thread, and a JVM's forked child has one. */
bool hotspot_handles_sigquit(pid_t pid) {
    g_autoptr(GDir) threads = open_threads(pid);
    for (unsigned found = 0; found < 2;) {
        g_autofree char *status = next_thread_status(pid, threads);
        if (!status)
            return false;
        found += has_signal(status, "\nSigCgt:", SIGQUIT) &&
                 has_signal(status, "\nSigBlk:", SIGQUIT) &&
                 !has_signal(status, "\nSigBlk:", SIGSEGV);
    }
    return true;
}

gint64 real_start_time(pid_t pid) {
    enum {
        FIRST_AFTER_NAME = 2,
        START_TIME = 22
    };
    g_autofree char *stat = read_proc(pid, "stat");
    g_auto(GStrv) fields = g_strsplit(strrchr(stat, ')') ?: "", " ", -1);
    if (g_strv_length(fields) <= START_TIME - FIRST_AFTER_NAME)
        return 0;
    gint64 ticks = g_ascii_strtoll(fields[START_TIME - FIRST_AFTER_NAME], NULL, 10);
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    gint64 booted = g_get_real_time() - up.tv_sec * G_USEC_PER_SEC - up.tv_nsec / 1000;
    return booted + ticks * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}
