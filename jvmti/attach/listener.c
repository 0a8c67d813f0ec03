#include "jvmti/attach/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct listener {
    const struct target *target;
    int tmp_fd;
    char socket[32], new_socket[32], trigger[32]; /* file names */
    int connection;
    bool backlog_is_full;
    bool we_started_it; /* we signalled a JVM that did not listen */
};

/* Anyone can put a socket into /tmp, so check the peer's process id. */
static bool try_connecting(struct listener *listener) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/%s",
               descriptor_path(listener->tmp_fd).text, listener->socket);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool connected = connect(fd, (const struct sockaddr *)&address, sizeof address) == 0;
    listener->backlog_is_full = !connected && errno == EAGAIN;
    if (connected && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        peer.pid == listener->target->pid)
        listener->connection = fd;
    else
        close_descriptor(&fd);
    return listener->connection >= 0;
}

static bool exists(int folder_fd, const char *name) {
    return faccessat(folder_fd, name, F_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) == 0;
}

/* A JVM without the fix for JDK-8225690 listens only once. Its libjvm.so lacks these
 * strings of the fix. */
static bool can_listen_again(const struct target *target) {
    return file_contains(target->libjvm_fd, "check_socket_file") ||
           file_contains(target->libjvm_fd, "Restart Attach Listener");
}

/* For a JVM that listens on a socket that we cannot reach. */
static bool check_restart(const struct listener *listener, GError **error) {
    const struct target *target = listener->target;
    if (exists(listener->tmp_fd, listener->socket))
        return fail_with(error, ERROR_SYSTEM,
                         "cannot reach JVM %d through its /tmp/%s; remove that file and try "
                         "again",
                         target->pid, listener->socket);
    if (target->handles_sigquit && can_listen_again(target))
        return true;
    return fail_with(error, ERROR_SYSTEM,
                     "the socket /tmp/%s of JVM %d was deleted, and the JVM cannot open a new "
                     "one, as %s; restart it",
                     listener->socket, target->pid,
                     target->handles_sigquit ? "its JDK is too old" : "it runs with -Xrs");
}

/* An older trigger was meant for an earlier process with the same id. */
static bool has_fresh_trigger(const struct listener *listener, int folder_fd) {
    struct stat status;
    return fstatat(folder_fd, listener->trigger, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           !written_before(&status, listener->target->identity.started);
}

/* The JVM looks in its working folder, then in /tmp, and checks only the first that it finds. */
static bool check_trigger_owner(const struct listener *listener, GError **error) {
    const struct target *target = listener->target;
    struct stat status;
    bool in_cwd = fstatat(target->cwd_fd, listener->trigger, &status, 0) == 0;
    if ((in_cwd || fstatat(listener->tmp_fd, listener->trigger, &status, 0) == 0) &&
        status.st_uid == target->identity.user)
        return true;
    return fail_with(error, ERROR_SYSTEM,
                     "%s in the %s of JVM %d is another user's; remove it and try again",
                     listener->trigger, in_cwd ? "working folder" : "/tmp", target->pid);
}

/* Succeeds without a signal where the JVM has come to listen, or somebody else has asked it to. */
static bool signal_unless_listening(struct listener *listener, bool *signalled, GError **error) {
    const struct target *target = listener->target;
    /* jcmd and the JDK's other tools prefer the working folder. */
    struct stat cwd, tmp;
    bool cwd_is_tmp = fstat(target->cwd_fd, &cwd) == 0 && fstat(listener->tmp_fd, &tmp) == 0 &&
                      same_file(&cwd, &tmp);
    bool listening = target_is_listening(target);
    /* Look in the order of events, to miss none: the JVM binds the new socket, and renames it. */
    if ((!cwd_is_tmp && has_fresh_trigger(listener, target->cwd_fd)) ||
        (listening && exists(listener->tmp_fd, listener->new_socket)) ||
        (!listening && target->listens_at_startup) || try_connecting(listener) ||
        listener->backlog_is_full)
        return true;
    if ((listening && !check_restart(listener, error)) || !check_trigger_owner(listener, error))
        return false;
    *signalled = pidfd_send_signal(target->pidfd, SIGQUIT, NULL, 0) == 0;
    listener->we_started_it = *signalled && !listening;
    return *signalled || fail_with(error, ERROR_SYSTEM, "cannot signal JVM %d: %s", target->pid,
                                   g_strerror(errno));
}

static bool request_listening(struct listener *listener, GError **error) {
    if (has_fresh_trigger(listener, listener->tmp_fd))
        return true;
    if (exists(listener->tmp_fd, listener->trigger))
        unlinkat(listener->tmp_fd, listener->trigger, 0);
    SCOPED_FD trigger_fd =
        openat(listener->tmp_fd, listener->trigger, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (trigger_fd < 0)
        return has_fresh_trigger(listener, listener->tmp_fd) ||
               fail_with(error, ERROR_SYSTEM, "cannot create /tmp/%s for JVM %d: %s",
                         listener->trigger, listener->target->pid, g_strerror(errno));
    bool signalled = false;
    bool requested = signal_unless_listening(listener, &signalled, error);
    if (!signalled)
        unlinkat(listener->tmp_fd, listener->trigger, 0);
    return requested;
}

/* The JVM has then taken our signal, so another is safe, and the only way to a new socket. */
static bool new_socket_was_deleted(const struct listener *listener) {
    return listener->we_started_it && target_is_listening(listener->target) &&
           !exists(listener->tmp_fd, listener->new_socket) &&
           !exists(listener->tmp_fd, listener->socket);
}

static bool wait_for_connection(struct listener *listener, GError **error) {
    const struct target *target = listener->target;
    gint64 deadline = start_deadline(target);
    for (bool requested = false; listener->connection < 0 && !try_connecting(listener);) {
        if (new_socket_was_deleted(listener)) {
            unlinkat(listener->tmp_fd, listener->trigger, 0);
            requested = listener->we_started_it = false;
        }
        /* Two attaches must not both replace a stale trigger. The lock is on /proc/PID/fd, which
         * other users cannot open. */
        if (!requested && (flock(target->fd_folder, LOCK_EX | LOCK_NB) == 0 || errno != EAGAIN)) {
            requested = request_listening(listener, error);
            flock(target->fd_folder, LOCK_UN);
            if (!requested)
                return false;
        } else if (g_get_monotonic_time() > deadline) {
            return fail_with(error, ERROR_SYSTEM,
                             "JVM %d did not answer on /tmp/%s within %d seconds; if that "
                             "persists, remove %s from its /tmp and its working folder",
                             target->pid, listener->socket, TIMEOUT_SECONDS, listener->trigger);
        } else if (!target_wait(target, -1, error)) {
            return false;
        }
    }
    return true;
}

int listener_connect(const struct target *target, GError **error) {
    SCOPED_FD tmp_fd = open_in_root(target->root_fd, "/tmp");
    if (tmp_fd < 0) {
        fail_with(error, ERROR_SYSTEM, "cannot open the /tmp of JVM %d: %s", target->pid,
                  g_strerror(errno));
        return -1;
    }
    struct listener listener = {.target = target, .tmp_fd = tmp_fd, .connection = -1};
    g_snprintf(listener.socket, sizeof listener.socket, ".java_pid%d", target->identity.inner_pid);
    g_snprintf(listener.new_socket, sizeof listener.new_socket, "%s.tmp", listener.socket);
    g_snprintf(listener.trigger, sizeof listener.trigger, ".attach_pid%d",
               target->identity.inner_pid);
    if (wait_for_connection(&listener, error) || target_has_ended(target))
        unlinkat(tmp_fd, listener.trigger, 0);
    return listener.connection;
}
