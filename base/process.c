#include "base/process.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "perfmap/files/process.h"

#define LIVE_READ_ATTEMPTS 16

bool process_is_running(pid_t pid) {
    struct pollfd exited = {.fd = pidfd_open(pid, 0), .events = POLLIN};
    if (exited.fd < 0)
        return false;
    bool running = poll(&exited, 1, 0) == 0;
    close(exited.fd);
    return running;
}

int process_open_pidfd(pid_t pid, GError **error) {
    int fd = pidfd_open(pid, 0);
    if (fd < 0 && errno == ESRCH)
        fail_with(error, ERROR_SYSTEM, "there is no process %d", pid);
    else if (fd < 0 && (errno == EINVAL || errno == ENOENT))
        fail_with(error, ERROR_SYSTEM,
                  "%d is a thread; give the id of its process (Tgid in /proc/%d/status)", pid, pid);
    else if (fd < 0)
        fail_with(error, ERROR_SYSTEM, "cannot watch process %d: %s", pid, g_strerror(errno));
    return fd;
}

static bool has_memory(pid_t thread) {
    g_autofree char *sizes = process_read_text(thread, "statm", NULL);
    return sizes && *sizes != '0';
}

pid_t process_live_thread(pid_t pid) {
    if (has_memory(pid))
        return pid;
    g_autoptr(GArray) threads = threads_of(pid);
    for (guint i = 0; i < threads->len; i++)
        if (has_memory(g_array_index(threads, pid_t, i)))
            return g_array_index(threads, pid_t, i);
    return pid;
}

/* By the folder's links, two and one for each: its listing can lack some as others exit. */
static bool has_several_threads(pid_t pid) {
    g_autofree char *path = process_path(pid, "task");
    struct stat folder;
    return stat(path, &folder) == 0 && folder.st_nlink > 2 + 1;
}

char *process_read_live(pid_t pid, const char *name, GError **error) {
    for (int attempt = 1;; attempt++) {
        pid_t thread = process_live_thread(pid);
        char *text = process_read_text(thread, name, error);
        if ((text && *text) || attempt == LIVE_READ_ATTEMPTS || has_memory(thread) ||
            !has_several_threads(pid))
            return text;
        g_free(text);
        g_clear_error(error);
    }
}

char *process_root_path(pid_t pid, const char *path) {
    return g_strdup_printf("/proc/%d/root%s", process_live_thread(pid), path);
}

static bool read_stat(pid_t pid, pid_t tid, struct process_identity *identity, GError **error) {
    g_autofree char *file = g_strdup_printf("task/%d/stat", tid);
    g_autofree char *text = process_read_text(pid, file, error);
    if (!text)
        return false;
    if (!pm_stat_field(text, STAT_START_STACK))
        return fail_with(error, ERROR_SYSTEM, "there is no process %d", pid);
    identity->state = *pm_stat_field(text, STAT_STATE);
    identity->parent = (pid_t)strtol(pm_stat_field(text, STAT_PARENT), NULL, 10);
    identity->start_ticks = strtoull(pm_stat_field(text, STAT_START_TIME), NULL, 10);
    identity->start_stack = strtoull(pm_stat_field(text, STAT_START_STACK), NULL, 10);
    *strrchr(text, ')') = '\0';
    g_strlcpy(identity->name, strchr(text, '(') + 1, sizeof identity->name);
    return true;
}

/* A number on a line of the status file: the last one if the line has fewer columns, or else 0. */
static uint64_t status_number(const char *status, const char *label, unsigned column, int base) {
    const char *line = strstr(status, label);
    char *next = line ? strchr(line, '\t') : NULL;
    uint64_t number = 0;
    for (unsigned i = 0; next && *next == '\t' && i <= column; i++)
        number = strtoull(next, &next, base);
    return number;
}

static bool read_status(pid_t pid, pid_t tid, struct process_identity *identity, GError **error) {
    g_autofree char *file = g_strdup_printf("task/%d/status", tid);
    g_autofree char *status = process_read_text(pid, file, error);
    if (!status)
        return false;
    identity->inner_tid = (pid_t)status_number(status, "\nNSpid:", G_MAXUINT, 10);
    identity->inner_pid = (pid_t)status_number(status, "\nNStgid:", G_MAXUINT, 10) ?: pid;
    identity->real_user = (uid_t)status_number(status, "\nUid:", 0, 10);
    identity->effective_user = (uid_t)status_number(status, "\nUid:", 1, 10);
    identity->saved_user = (uid_t)status_number(status, "\nUid:", 2, 10);
    identity->user = (uid_t)status_number(status, "\nUid:", 3, 10);
    identity->effective_group = (gid_t)status_number(status, "\nGid:", 1, 10);
    identity->group = (gid_t)status_number(status, "\nGid:", 3, 10);
    identity->blocked_signals = status_number(status, "\nSigBlk:", 0, 16);
    identity->caught_signals = status_number(status, "\nSigCgt:", 0, 16);
    identity->ignored_signals = status_number(status, "\nSigIgn:", 0, 16);
    identity->has_seccomp_filter =
        status_number(status, "\nSeccomp:", 0, 10) == SECCOMP_MODE_FILTER;
    g_autofree char *path = process_path(pid, file);
    struct stat owner;
    identity->proc_owner = stat(path, &owner) == 0 ? owner.st_uid : 0;
    return true;
}

bool thread_identify(pid_t pid, pid_t tid, struct process_identity *identity, GError **error) {
    struct process_identity found = {0};
    if (!read_status(pid, tid, &found, error) || !read_stat(pid, tid, &found, error))
        return false;
    int64_t age = clock_age_ns(found.start_ticks);
    found.started = g_get_real_time() - age / 1000;
    found.started_monotonic = (uint64_t)MAX((int64_t)clock_now_ns() - age, 0);
    found.clock = clock_offsets_of(tid);
    *identity = found;
    return true;
}

bool process_identify(pid_t pid, struct process_identity *identity, GError **error) {
    struct process_identity live;
    pid_t thread = process_live_thread(pid);
    if (!thread_identify(pid, pid, identity, error))
        return false;
    if (thread == pid || !thread_identify(pid, thread, &live, NULL))
        return true;
    memcpy(live.name, identity->name, sizeof live.name);
    live.started = identity->started;
    live.started_monotonic = identity->started_monotonic;
    live.start_ticks = identity->start_ticks;
    *identity = live;
    return true;
}

pid_t parent_of(pid_t pid) {
    struct process_identity identity;
    return read_stat(pid, pid, &identity, NULL) ? identity.parent : 0;
}

GArray *family_of(pid_t pid) {
    g_autoptr(GArray) everyone = all_processes();
    g_autofree pid_t *parents = g_new(pid_t, everyone->len + 1);
    for (guint i = 0; i < everyone->len; i++) {
        pid_t other = g_array_index(everyone, pid_t, i);
        parents[i] = other == getpid() || other == pid ? 0 : parent_of(other);
    }
    GArray *family = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(family, pid);
    for (guint member = 0; member < family->len; member++)
        for (guint i = 0; i < everyone->len; i++)
            if (parents[i] == g_array_index(family, pid_t, member))
                g_array_append_val(family, g_array_index(everyone, pid_t, i));
    return family;
}
