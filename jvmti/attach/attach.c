#include "jvmti/attach/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <stubscope/journal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvmti/attach/agent_file.h"
#include "jvmti/attach/libjvm.h"
#include "jvmti/attach/listener.h"
#include "jvmti/attach/protocol.h"

#define ENDING_MILLISECONDS 500

static char *agent_options(const struct jvm_attach_options *options, const char *messages,
                           const char *socket) {
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "messages=%s%s%s%s", messages, options->probes ? ",probes" : "",
                           options->detach ? ",detach" : "",
                           options->temporary ? ",temporary" : "");
    if (socket)
        g_string_append_printf(text, ",methods=%s", socket);
    if (options->sinks) {
        g_autofree char *sinks = g_strdelimit(g_strdup(options->sinks), ",", '+');
        g_string_append_printf(text, ",sinks=%s", sinks);
    }
    if (options->dir) {
        g_autoptr(GString) dir = g_string_new(options->dir);
        g_string_replace(dir, ",", ",,", 0);
        g_string_append_printf(text, ",dir=%s", dir->str);
    }
    return g_string_free(text, FALSE);
}

/* A JVM answers on its socket some time before it can run an agent. */
static bool load_once_started(const struct target *target, const char *path, const char *options,
                              GError **error) {
    gint64 deadline = start_deadline(target);
    do {
        g_autoptr(GError) refusal = NULL;
        SCOPED_FD connection = listener_connect(target, &refusal);
        enum load_result result = connection < 0
                                      ? LOAD_FAILED
                                      : protocol_load(target, connection, path, options, &refusal);
        if (result == LOAD_DONE)
            return true;
        if (result == LOAD_FAILED || g_get_monotonic_time() > deadline) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return false;
        }
    } while (target_wait(target, -1, error));
    return false;
}

static bool accept_agent(const struct target *target, int listener, int *connection,
                         GError **error) {
    struct ucred peer;
    SCOPED_FD fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        peer.pid != target->pid)
        return fail_with(error, ERROR_SYSTEM, "the agent in JVM %d did not connect", target->pid);
    *connection = g_steal_fd(&fd);
    return true;
}

static char **load_agent(const struct target *target, const char *agent, int agent_fd,
                         const struct jvm_attach_options *options, GError **error) {
    /* Agent_OnAttach returns only a number, so its messages come back through a file. */
    SCOPED_TEMP_FILE(messages);
    g_autofree char *messages_path = temp_file_path("/tmp", "messages");
    SCOPED_TEMP_FILE(socket);
    g_autofree char *socket_path = temp_file_path("/tmp", "socket");
    if (!temp_file_create(&messages, target, messages_path) ||
        (options->method_socket && !temp_file_listen(&socket, target, socket_path))) {
        fail_with(error, ERROR_SYSTEM, "cannot write to the /tmp of JVM %d: %s", target->pid,
                  g_strerror(errno));
        return NULL;
    }
    SCOPED_TEMP_FILE(copy);
    g_autofree char *path = agent_file_provide(target, agent, agent_fd, &copy, error);
    if (!path)
        return NULL;
    g_autofree char *text = agent_options(options, messages.path, socket.path);
    bool loaded = load_once_started(target, path, text, error) &&
                  (!socket.path || accept_agent(target, socket.fd, options->method_socket, error));
    g_autofree char *output = read_reply(target, messages.fd, NULL);
    if (loaded)
        return g_strsplit(output ? g_strchomp(output) : "", "\n", -1);
    if (output && (strstr(output, "option 'detach'") || strstr(output, "option 'temporary'") ||
                   strstr(output, "option 'methods="))) {
        g_clear_error(error);
        fail_with(error, ERROR_UNSUPPORTED,
                  "JVM %d has the agent of an older Stubscope, which cannot %s; it stays "
                  "until the JVM ends",
                  target->pid, socket.path ? "trace methods" : "be detached");
    } else if (output && *output) {
        g_clear_error(error);
        fail_with(error, ERROR_SYSTEM, "JVM %d: %s", target->pid,
                  g_strdelimit(g_strchomp(output), "\n", ' '));
    }
    return NULL;
}

/* libc's functions would change every thread. */
static bool set_thread_id(long call, unsigned effective) {
    return syscall(call, -1, effective, -1) == 0;
}

/* Our root is unmapped in the JVM's user namespace, and its folders are untrusted. Root also drops
 * its other groups, through which it could read an agent that the JVM cannot. */
static char **load_as_jvms_user(const struct target *target, const char *agent, int agent_fd,
                                const struct jvm_attach_options *options, GError **error) {
    uid_t own_user = geteuid();
    gid_t own_group = getegid();
    g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX);
    int group_count = getgroups(NGROUPS_MAX, groups);
    bool dropped_groups = group_count > 0 && syscall(SYS_setgroups, 0, NULL) == 0;
    char **messages = NULL;
    if (set_thread_id(SYS_setresgid, target->identity.group) &&
        set_thread_id(SYS_setresuid, target->identity.user))
        messages = load_agent(target, agent, agent_fd, options, error);
    else
        fail_with(error, ERROR_SYSTEM,
                  "JVM %d belongs to user %u and group %u; run as those, or as root", target->pid,
                  target->identity.user, target->identity.group);
    if (!set_thread_id(SYS_setresuid, own_user) || !set_thread_id(SYS_setresgid, own_group) ||
        (dropped_groups && syscall(SYS_setgroups, group_count, groups) != 0))
        g_error("cannot become user %u again: %s", own_user, g_strerror(errno));
    return messages;
}

static char **attach(pid_t pid, const struct jvm_attach_options *options, GError **error) {
    __attribute__((cleanup(target_close))) struct target target = TARGET_INIT;
    target.cancelled = options->cancelled;
    target.patient = options->patient;
    /* A recording that Ctrl-C has ended still cleans up. */
    target.ignores_signals = options->detach && options->temporary;
    if (!target_open(&target, pid, error))
        return NULL;
    g_autofree char *agent = jvm_agent_path(error);
    if (!agent)
        return NULL;
    SCOPED_FD agent_fd = open(agent, O_RDONLY | O_CLOEXEC);
    if (agent_fd < 0) {
        fail_with(error, ERROR_SYSTEM, "cannot read %s: %s", agent, g_strerror(errno));
        return NULL;
    }
    g_autofree char *missing = missing_glibc_version(target.libc_fd, agent_fd);
    /* The agent that it has was built for its C library. */
    if (target.loaded_agent && (missing || libjvm_lacks_glibc(target.libjvm_fd)))
        return load_as_jvms_user(&target, target.loaded_agent, -1, options, error);
    if (missing) {
        fail_with(error, ERROR_SYSTEM,
                  "JVM %d cannot load the agent: its glibc is too old, and lacks %s; run the "
                  "program on a later one",
                  pid, missing);
        return NULL;
    }
    return load_as_jvms_user(&target, agent, agent_fd, options, error);
}

/* Defers fatal signals until our temporary files are removed. */
char **jvm_attach(pid_t pid, const struct jvm_attach_options *options, GError **error) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&blocked, endings[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    char **messages = attach(pid, options, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return messages;
}

bool jvm_is_publishing(pid_t pid) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    return find_mapping(mappings, "*" JVM_AGENT_NAME) &&
           (find_mapping(mappings, "*/" PERFMAP_FILE_PREFIX "*" PERFMAP_JOURNAL_SUFFIX) ||
            find_mapping(mappings, "*/jit-*.dump"));
}

bool jvm_has_agent(pid_t pid) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    return find_mapping(mappings, "*" JVM_AGENT_NAME);
}

bool jvm_is_ending(pid_t pid) {
    SCOPED_FD pidfd = process_open_pidfd(pid, NULL);
    return pidfd < 0 || poll(&(struct pollfd){pidfd, .events = POLLIN}, 1, ENDING_MILLISECONDS) > 0;
}
