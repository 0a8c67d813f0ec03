#include "jvmti/attach/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "jvmti/attach/guest_file.h"

#define ARGUMENT_MAX 1024 /* the JVM hangs up on a longer one */
#define REPLY_MAX 65536
#define REPLY_SECONDS 60

/* Anyone can put a socket into /tmp, so the kernel must vouch for the other end. */
static int try_connecting(const struct target *target, int tmp_fd) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/.java_pid%d", tmp_fd,
               target->inner_pid);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct timeval to_connect = {.tv_sec = PATIENCE_SECONDS};
    const struct timeval to_reply = {.tv_sec = REPLY_SECONDS};
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &to_connect, sizeof to_connect) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &to_reply, sizeof to_reply) == 0 &&
        connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == target->pid)
        return fd;
    close_descriptor(&fd);
    return -1;
}

/* The JVM takes SIGQUIT for a request to listen while the trigger file exists. */
static bool ask_to_listen(const struct target *target, struct guest_file *trigger, GError **error) {
    if (!target->listens_for_signal)
        return attach_failure(error,
                              "JVM %d has lost its socket in /tmp, and does not catch the signal "
                              "that asks for a new one (-Xrs)",
                              target->pid);
    g_autofree char *path = g_strdup_printf("/tmp/.attach_pid%d", target->inner_pid);
    if (!guest_file_create(trigger, target, path) && errno != EEXIST)
        return attach_failure(error, "cannot create %s for JVM %d: %s", path, target->pid,
                              g_strerror(errno));
    return syscall(SYS_pidfd_send_signal, target->process_fd, SIGQUIT, NULL, 0) == 0 ||
           attach_failure(error, "cannot signal JVM %d: %s", target->pid, g_strerror(errno));
}

int protocol_connect(const struct target *target, GError **error) {
    SCOPED_FD tmp_fd = target_open_path(target, "/tmp", O_PATH | O_DIRECTORY);
    if (tmp_fd < 0) {
        attach_failure(error, "cannot open the /tmp of JVM %d: %s", target->pid, g_strerror(errno));
        return -1;
    }
    int connection = try_connecting(target, tmp_fd);
    SCOPED_GUEST_FILE(trigger);
    if (connection >= 0 || !ask_to_listen(target, &trigger, error))
        return connection;
    gint64 deadline = patience_deadline();
    while (connection < 0 && target_pause(target, error)) {
        if (g_get_monotonic_time() > deadline) {
            attach_failure(error,
                           "JVM %d did not open /tmp/.java_pid%d within %d seconds; it may be "
                           "stopped, or forbid attaching",
                           target->pid, target->inner_pid, PATIENCE_SECONDS);
            break;
        }
        connection = try_connecting(target, tmp_fd);
    }
    return connection;
}

char *read_reply(int fd) {
    g_autofree char *text = g_malloc0(REPLY_MAX + 1);
    for (size_t size = 0; size < REPLY_MAX;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, text + size, REPLY_MAX - size));
        if (count < 0)
            return NULL;
        if (count == 0)
            break;
        size += (size_t)count;
    }
    return g_steal_pointer(&text);
}

/* The first line is the status of the request, and the rest the agent's result or an error. */
static bool check_reply(const struct target *target, char *reply, GError **error) {
    if (strcmp(g_strstrip(reply), "0\nreturn code: 0") == 0)
        return true;
    /* The agent's JNI_EDETACHED, or a newer JVM's own refusal. */
    if (g_str_has_suffix(reply, "return code: -2") || strstr(reply, "in the live phase")) {
        g_set_error(error, JVM_ATTACH_ERROR, JVM_ATTACH_STILL_STARTING,
                    "JVM %d has not finished starting", target->pid);
        return false;
    }
    char *reason = strchr(reply, '\n');
    return attach_failure(error, "JVM %d did not load the agent: %s", target->pid,
                          reason ? g_strdelimit(reason + 1, "\n", ' ') : "it gave no reason");
}

bool protocol_load(const struct target *target, int connection, const char *agent,
                   const char *options, GError **error) {
    /* The protocol's version, the command, and its three arguments; "true" is for a full path. */
    const char *const words[] = {"1", "load", agent, "true", options};
    g_autoptr(GString) request = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (strlen(words[i]) > ARGUMENT_MAX)
            return attach_failure(error, "a JVM takes at most %d bytes in '%s'", ARGUMENT_MAX,
                                  words[i]);
        g_string_append_len(request, words[i], (gssize)strlen(words[i]) + 1);
    }
    g_autofree char *reply = NULL;
    if (send(connection, request->str, request->len, MSG_NOSIGNAL) >= 0)
        reply = read_reply(connection);
    if (!reply)
        return attach_failure(error, "JVM %d did not answer: %s", target->pid,
                              g_strerror(errno == EAGAIN ? ETIMEDOUT : errno));
    return check_reply(target, reply, error);
}
