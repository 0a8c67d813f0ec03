#include "jvmti/attach/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define ARGUMENT_MAX 1024 /* the JVM hangs up on a longer one */
#define REPLY_MAX 65536
#define REPLY_SECONDS 60

char *read_reply(const struct target *target, int fd, GError **error) {
    g_autofree char *text = g_malloc0(REPLY_MAX + 1);
    gint64 deadline = deadline_in(REPLY_SECONDS);
    size_t size = 0;
    for (ssize_t count; (count = read(fd, text + size, REPLY_MAX - size)) != 0;) {
        if (count > 0) {
            size += (size_t)count;
        } else if (errno != EAGAIN || g_get_monotonic_time() > deadline) {
            fail_with(error, ERROR_SYSTEM, "JVM %d did not answer: %s", target->pid,
                      g_strerror(errno == EAGAIN ? ETIMEDOUT : errno));
            return NULL;
        } else if (!target_wait(target, fd, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&text);
}

/* The first line is the status of the request, and the rest the agent's result or an error. JDK 8
 * gives the result as a bare number. */
static enum load_result check_reply(const struct target *target, char *reply, GError **error) {
    g_strstrip(reply);
    if (strcmp(reply, "0\nreturn code: 0") == 0 || strcmp(reply, "0\n0") == 0)
        return LOAD_DONE;
    /* The agent's JNI_EDETACHED, or a newer JVM's own refusal. */
    if (g_str_has_suffix(reply, "return code: -2") || strcmp(reply, "0\n-2") == 0 ||
        strstr(reply, "in the live phase")) {
        fail_with(error, ERROR_SYSTEM, "JVM %d has not finished starting", target->pid);
        return LOAD_TOO_EARLY;
    }
    char *reason = strchr(reply, '\n');
    fail_with(error, ERROR_SYSTEM, "JVM %d did not load the agent: %s", target->pid,
              reason ? g_strdelimit(reason + 1, "\n", ' ') : "it gave no reason");
    return LOAD_FAILED;
}

enum load_result protocol_load(const struct target *target, int connection, const char *agent,
                               const char *options, GError **error) {
    /* The protocol's version, the command, and its three arguments; "true" is for a full path. */
    const char *const words[] = {"1", "load", agent, "true", options};
    g_autoptr(GString) request = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (strlen(words[i]) > ARGUMENT_MAX) {
            fail_with(error, ERROR_SYSTEM, "a JVM takes at most %d bytes in '%s'", ARGUMENT_MAX,
                      words[i]);
            return LOAD_FAILED;
        }
        g_string_append_len(request, words[i], (gssize)strlen(words[i]) + 1);
    }
    if (send(connection, request->str, request->len, MSG_NOSIGNAL) < 0) {
        fail_with(error, ERROR_SYSTEM, "cannot write to JVM %d: %s", target->pid,
                  g_strerror(errno));
        return LOAD_FAILED;
    }
    g_autofree char *reply = read_reply(target, connection, error);
    return reply ? check_reply(target, reply, error) : LOAD_FAILED;
}
