#include "jvmti/attach/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "jvmti/attach/libjvm.h"
#include "jvmti/attach/threads.h"
#include "jvmti/attach/vm_flags.h"

#define PAUSE_MILLISECONDS 5
/* A JVM that has not started after a second may take minutes, and each look costs. */
#define QUICK_LOOKS (1000 / PAUSE_MILLISECONDS)
#define LONG_PAUSE_US 100000

static int open_proc_folder(pid_t pid, const char *name, int flags) {
    g_autofree char *path = process_path(pid, name);
    return open(path, flags | O_DIRECTORY | O_CLOEXEC);
}

/* True also if we may not look. */
static bool has_socket(pid_t pid, const char *inode) {
    g_autofree char *wanted = g_strdup_printf("socket:[%s]", inode);
    g_autofree char *folder = process_path(pid, "fd");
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
    g_autofree char *sockets = process_read_text(target->pid, "net/unix", NULL);
    g_autofree char *name = g_strdup_printf(" /tmp/.java_pid%d.tmp\n", target->identity.inner_pid);
    for (char *found = sockets; found && (found = strstr(found, name)); found++) {
        *found = '\0';
        const char *space = memrchr(sockets, ' ', (size_t)(found - sockets));
        if (space && has_socket(target->pid, space + 1))
            return true;
    }
    return false;
}

static bool is_interrupted(const struct target *target) {
    sigset_t pending;
    sigpending(&pending);
    bool is_signalled = sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
                        sigismember(&pending, SIGHUP);
    return (is_signalled && !target->ignores_signals) || (target->cancelled && *target->cancelled);
}

static bool check_can_continue(const struct target *target, GError **error) {
    if (is_interrupted(target))
        return fail_with(error, ERROR_SYSTEM, "interrupted while attaching to JVM %d", target->pid);
    if (target_has_ended(target))
        return fail_with(error, ERROR_SYSTEM, "JVM %d has ended", target->pid);
    const char *state = why_suspended(target->pid);
    return !state || fail_with(error, ERROR_SYSTEM, "JVM %d is %s; resume it and try again",
                               target->pid, state);
}

static bool check_attach_is_enabled(const struct target *target, GError **error) {
    enum flag_state disabled = vm_attach_disabled(target);
    if (disabled == FLAG_ON)
        return fail_with(error, ERROR_SYSTEM,
                         "JVM %d runs with -XX:+DisableAttachMechanism; start it without that, or "
                         "use -agentpath:$(stubscope agent java)",
                         target->pid);
    return disabled == FLAG_OFF || target_is_listening(target) ||
           fail_with(error, ERROR_SYSTEM,
                     "cannot tell whether JVM %d allows attaching: it has options in a file, "
                     "no shared counters, and memory that we cannot read; run as root",
                     target->pid);
}

/* Under -Xrs a JVM takes no signal, and listens from its start instead. */
static bool wait_until_started(struct target *target, GError **error) {
    gint64 deadline = start_deadline(target);
    for (int looks = 0; !hotspot_handles_sigquit(target->pid) && !target_is_listening(target);
         looks++) {
        if (looks > QUICK_LOOKS)
            g_usleep(LONG_PAUSE_US);
        if (g_get_monotonic_time() > deadline)
            return fail_with(error, ERROR_SYSTEM,
                             "process %d has loaded libjvm.so, but runs no started JVM",
                             target->pid);
        if (!target_wait(target, -1, error))
            return false;
    }
    target->handles_sigquit = hotspot_handles_sigquit(target->pid);
    return true;
}

bool target_open(struct target *target, pid_t pid, GError **error) {
    target->pid = pid;
    target->pidfd = pidfd_open(pid, 0);
    if (target->pidfd < 0)
        return fail_with(error, ERROR_SYSTEM, "cannot reach process %d: %s", pid,
                         errno == EINVAL || errno == ENOENT ? "that is a thread's id"
                                                            : g_strerror(errno));
    target->root_fd = open_proc_folder(pid, "root", O_PATH);
    if (target->root_fd < 0)
        return fail_with(error, ERROR_SYSTEM, "cannot reach process %d: %s%s", pid,
                         g_strerror(errno), errno == EACCES ? "; run as its user, or as root" : "");
    target->cwd_fd = open_proc_folder(pid, "cwd", O_PATH);
    target->fd_folder = open_proc_folder(pid, "fd", O_RDONLY);
    g_autoptr(GArray) mappings = process_mappings(pid, error);
    if (!mappings || !process_identify(pid, &target->identity, error))
        return false;
    const struct process_mapping *libjvm = find_mapping(mappings, "*/libjvm.so");
    if (!libjvm)
        return fail_with(error, ERROR_SYSTEM, "process %d is not a JVM", pid);
    target->libjvm_fd = process_open_mapped(pid, libjvm, NULL);
    const struct process_mapping *agent = find_mapping(mappings, "*" JVM_AGENT_NAME);
    target->loaded_agent = agent ? g_strdup(agent->path) : NULL;
    const char *misfit = libjvm_misfit(target->libjvm_fd, agent != NULL);
    if (misfit)
        return fail_with(error, ERROR_SYSTEM, "JVM %d cannot load the agent: %s", pid, misfit);
    const struct process_mapping *libc =
        find_mapping(mappings, "*/libc.so.6") ?: find_mapping(mappings, "*/libc-2.*.so");
    target->libc_fd = libc ? process_open_mapped(pid, libc, NULL) : -1;
    target->libjvm_base = libjvm->start;
    /* Do not wait for a JVM that forbids attaching: under -Xrs it gives no sign of its start. */
    if ((vm_attach_disabled(target) != FLAG_ON && !wait_until_started(target, error)) ||
        !check_attach_is_enabled(target, error))
        return false;
    target->listens_at_startup = vm_flag_read(target, "StartAttachListener") == FLAG_ON;
    return check_can_continue(target, error);
}

void target_close(struct target *target) {
    close_descriptor(&target->pidfd);
    close_descriptor(&target->root_fd);
    close_descriptor(&target->cwd_fd);
    close_descriptor(&target->fd_folder);
    close_descriptor(&target->libjvm_fd);
    close_descriptor(&target->libc_fd);
    g_free(target->loaded_agent);
}

bool target_has_ended(const struct target *target) {
    return poll(&(struct pollfd){.fd = target->pidfd, .events = POLLIN}, 1, 0) > 0;
}

bool target_wait(const struct target *target, int fd, GError **error) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PAUSE_MILLISECONDS) > 0 ||
           check_can_continue(target, error);
}
