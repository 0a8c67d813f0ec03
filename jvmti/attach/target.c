#include "jvmti/attach/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvmti/attach/proc.h"
#include "jvmti/attach/vm_flags.h"

#define PAUSE_MILLISECONDS 5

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

static int open_proc_folder(pid_t pid, const char *name, int flags) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return open(path, flags | O_DIRECTORY | O_CLOEXEC);
}

/* True also if we may not look. */
static bool has_socket(pid_t pid, const char *inode) {
    g_autofree char *wanted = g_strdup_printf("socket:[%s]", inode);
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *link = g_file_read_link(path, NULL);
        if (link ? strcmp(link, wanted) == 0 : errno == EACCES)
            return true;
    }
    return !descriptors;
}

/* The kernel lists a socket by the name that it was bound to, after its inode. JVMs in containers
 * may share a network namespace and a process id. */
bool target_is_listening(const struct target *target) {
    g_autofree char *sockets = read_proc(target->pid, "net/unix");
    g_autofree char *name = g_strdup_printf(" /tmp/.java_pid%d.tmp\n", target->inner_pid);
    for (char *found = sockets; (found = strstr(found, name)); found++) {
        *found = '\0';
        const char *space = memrchr(sockets, ' ', (size_t)(found - sockets));
        if (space && has_socket(target->pid, space + 1))
            return true;
    }
    return false;
}

static bool check_can_continue(const struct target *target, GError **error) {
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
        sigismember(&pending, SIGHUP))
        return attach_failure(error, "interrupted while attaching to JVM %d", target->pid);
    if (target_has_ended(target))
        return attach_failure(error, "JVM %d has ended", target->pid);
    const char *state = why_suspended(target->pid);
    return !state ||
           attach_failure(error, "JVM %d is %s; resume it and try again", target->pid, state);
}

static bool check_attach_is_enabled(const struct target *target, GError **error) {
    enum flag_state disabled = vm_attach_disabled(target);
    if (disabled == FLAG_ON)
        return attach_failure(error, "JVM %d runs with -XX:+DisableAttachMechanism; use -agentpath",
                              target->pid);
    return disabled == FLAG_OFF || target_is_listening(target) ||
           attach_failure(error,
                          "cannot tell whether JVM %d allows attaching: it has options in a file, "
                          "no shared counters, and memory that we cannot read; run as root",
                          target->pid);
}

/* Under -Xrs a JVM takes no signal, and listens from its start instead. */
static bool wait_until_started(struct target *target, GError **error) {
    gint64 deadline = deadline_in(TIMEOUT_SECONDS);
    while (!hotspot_handles_sigquit(target->pid) && !target_is_listening(target)) {
        if (g_get_monotonic_time() > deadline)
            return attach_failure(error, "process %d has loaded libjvm.so, but runs no started JVM",
                                  target->pid);
        if (!target_wait(target, -1, error))
            return false;
    }
    target->handles_sigquit = hotspot_handles_sigquit(target->pid);
    return true;
}

bool target_open(struct target *target, pid_t pid, GError **error) {
    target->pid = pid;
    target->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (target->pidfd < 0)
        return attach_failure(error, "cannot reach process %d: %s", pid,
                              errno == EINVAL || errno == ENOENT ? "that is a thread's id"
                                                                 : g_strerror(errno));
    target->root_fd = open_proc_folder(pid, "root", O_PATH);
    if (target->root_fd < 0)
        return attach_failure(error, "cannot reach process %d: %s%s", pid, g_strerror(errno),
                              errno == EACCES ? "; run as its user, or as root" : "");
    target->cwd_fd = open_proc_folder(pid, "cwd", O_PATH);
    target->fd_folder = open_proc_folder(pid, "fd", O_RDONLY);
    target->libjvm = mapped_file(pid, "* r-xp */libjvm.so", NULL);
    if (!target->libjvm) {
        g_set_error(error, JVM_ATTACH_ERROR, JVM_ATTACH_NOT_A_JVM, "process %d is not a JVM", pid);
        return false;
    }
    g_autofree char *status = read_proc(pid, "status");
    target->user = (uid_t)status_number(status, "\nUid:", 1, 10);
    target->group = (gid_t)status_number(status, "\nGid:", 1, 10);
    target->inner_pid = (pid_t)status_number(status, "\nNSpid:", G_MAXUINT, 10);
    /* With -Xrs too, a JVM that forbids attaching never shows that it has started. */
    if ((vm_attach_disabled(target) != FLAG_ON && !wait_until_started(target, error)) ||
        !check_attach_is_enabled(target, error))
        return false;
    target->listens_at_startup = vm_flag_read(target, "StartAttachListener") == FLAG_ON;
    target->loaded_agent = mapped_file(pid, "* r-xp *" JVM_AGENT_NAME, NULL);
    return check_can_continue(target, error);
}

void target_close(struct target *target) {
    close_descriptor(&target->pidfd);
    close_descriptor(&target->root_fd);
    close_descriptor(&target->cwd_fd);
    close_descriptor(&target->fd_folder);
    g_free(target->libjvm);
    g_free(target->loaded_agent);
}

int target_open_path(const struct target *target, const char *path, int flags) {
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_IN_ROOT};
    return (int)syscall(SYS_openat2, target->root_fd, path, &how, sizeof how);
}

bool target_has_ended(const struct target *target) {
    return poll(&(struct pollfd){.fd = target->pidfd, .events = POLLIN}, 1, 0) > 0;
}

bool target_wait(const struct target *target, int fd, GError **error) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PAUSE_MILLISECONDS) > 0 ||
           check_can_continue(target, error);
}
