#include "jvmti/attach/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAUSE_MILLISECONDS 2
#define CODE " r-xp "
#define SHARED_DATA " rw-s "
#define COUNTERS_MAX (2 << 20)
#define DISABLING_FLAG "-XX:+DisableAttachMechanism"

G_DEFINE_QUARK(stubscope_jvm_attach_error, jvm_attach_error)

bool attach_failure(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(JVM_ATTACH_ERROR, JVM_ATTACH_FAILED, format, arguments));
    va_end(arguments);
    return false;
}

void close_descriptor(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

/* With newlines for NULs. A file that cannot be read is empty. */
static char *read_proc(pid_t pid, const char *file) {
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

/* A number of a line in /proc/PID/status; the last one if the line has fewer columns. */
static guint64 status_number(const char *status, const char *label, unsigned column,
                             unsigned base) {
    const char *line = strstr(status, label);
    char *next = line ? strchr(line, '\t') : NULL;
    guint64 number = 0;
    for (unsigned i = 0; next && *next == '\t' && i <= column; i++)
        number = g_ascii_strtoull(next, &next, base);
    return number;
}

static void read_status(struct target *target) {
    g_autofree char *status = read_proc(target->pid, "status");
    target->user = (uid_t)status_number(status, "\nUid:", 1, 10);
    target->group = (gid_t)status_number(status, "\nGid:", 1, 10);
    target->inner_pid = (pid_t)status_number(status, "\nNSpid:", G_MAXUINT, 10);
    target->listens_for_signal = status_number(status, "\nSigCgt:", 0, 16) >> (SIGQUIT - 1) & 1;
}

/* The path of the first mapping with these permissions that matches the pattern, or NULL. */
static char *mapped_file(pid_t pid, const char *permissions, const char *pattern) {
    g_autofree char *maps = read_proc(pid, "maps");
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_suffix(*line, " (deleted)"))
            *strrchr(*line, ' ') = '\0';
        const char *path = strchr(*line, '/');
        if (path && strstr(*line, permissions) && g_pattern_match_simple(pattern, path))
            return g_strdup(path);
    }
    return NULL;
}

/* The first of these threads takes SIGQUIT; under -Xrs only the second exists. A program that has
 * merely loaded libjvm.so has neither, nor has a JVM's forked child. */
static bool has_started(pid_t pid, bool *has_dispatcher) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    bool has_listener = false;
    *has_dispatcher = false;
    for (const char *id; threads && !*has_dispatcher && (id = g_dir_read_name(threads));) {
        g_autofree char *file = g_strdup_printf("task/%s/comm", id);
        g_autofree char *name = read_proc(pid, file);
        *has_dispatcher = strcmp(name, "Signal Dispatch\n") == 0;
        has_listener |= strcmp(name, "Attach Listener\n") == 0;
    }
    return *has_dispatcher || has_listener;
}

/* The first character of a counter, which follows its name, says whether the JVM takes attaching:
 * '1' or '0'. NUL if the JVM shares no counters. */
static char attach_capability(const struct target *target) {
    static const char name[] = "sun.rt.jvmCapabilities";
    g_autofree char *path = mapped_file(target->pid, SHARED_DATA, "*/hsperfdata_*");
    SCOPED_FD fd = path ? target_open_path(target, path, O_RDONLY | O_NONBLOCK) : -1;
    g_autofree char *counters = g_malloc0(COUNTERS_MAX + 1);
    ssize_t size = fd < 0 ? 0 : read(fd, counters, COUNTERS_MAX);
    const char *found = size > 0 ? memmem(counters, (size_t)size, name, sizeof name) : NULL;
    if (!found)
        return '\0';
    return found[sizeof name];
}

/* Such a JVM would answer the signal by printing its threads into its own output. Its counters also
 * know of a flag that came from a file or from a launcher. */
static bool forbids_attaching(const struct target *target) {
    char capability = attach_capability(target);
    if (capability)
        return capability == '0';
    pid_t pid = target->pid;
    g_autofree char *arguments = read_proc(pid, "cmdline");
    g_autofree char *environment = read_proc(pid, "environ");
    return strstr(arguments, "\n" DISABLING_FLAG "\n") ||
           g_regex_match_simple("^_?(JDK_)?JAVA_(TOOL_)?OPTIONS=.*\\Q" DISABLING_FLAG, environment,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool wait_until_started(struct target *target, GError **error) {
    gint64 deadline = patience_deadline();
    bool has_dispatcher;
    while (!has_started(target->pid, &has_dispatcher)) {
        if (g_get_monotonic_time() > deadline)
            return attach_failure(error, "process %d has loaded libjvm.so, but runs no started JVM",
                                  target->pid);
        if (!target_pause(target, error))
            return false;
    }
    read_status(target);
    target->listens_for_signal &= has_dispatcher;
    return true;
}

bool target_open(struct target *target, pid_t pid, GError **error) {
    target->pid = pid;
    target->process_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (target->process_fd < 0)
        return attach_failure(error, "cannot reach process %d: %s", pid,
                              errno == EINVAL || errno == ENOENT ? "that is a thread's id"
                                                                 : g_strerror(errno));
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    target->root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (target->root_fd < 0)
        return attach_failure(error, "cannot reach process %d: %s%s", pid, g_strerror(errno),
                              errno == EACCES ? "; run as its user, or as root" : "");
    g_autofree char *library = mapped_file(pid, CODE, "*/libjvm.so");
    if (!library) {
        g_set_error(error, JVM_ATTACH_ERROR, JVM_ATTACH_NOT_A_JVM, "process %d is not a JVM", pid);
        return false;
    }
    if (!wait_until_started(target, error))
        return false;
    if (forbids_attaching(target))
        return attach_failure(error, "JVM %d runs with " DISABLING_FLAG "; use -agentpath", pid);
    target->loaded_agent = mapped_file(pid, CODE, "*" JVM_AGENT_NAME);
    return true;
}

void target_close(struct target *target) {
    close_descriptor(&target->process_fd);
    close_descriptor(&target->root_fd);
    g_free(target->loaded_agent);
}

int target_open_path(const struct target *target, const char *path, int flags) {
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_IN_ROOT};
    return (int)syscall(SYS_openat2, target->root_fd, path, &how, sizeof how);
}

bool target_pause(const struct target *target, GError **error) {
    struct pollfd ending = {.fd = target->process_fd, .events = POLLIN};
    return poll(&ending, 1, PAUSE_MILLISECONDS) <= 0 ||
           attach_failure(error, "JVM %d has ended", target->pid);
}
