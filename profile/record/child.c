#include "profile/record/child.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profile/error.h"
#include "profile/record/proc_files.h"

/* A byte through the gate lets it go; the errno of a failed exec comes back. */
G_NORETURN static void run_when_released(int gate, char **arguments, char **environment,
                                         const struct inheritance *inheritance) {
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, sizeof go)) == sizeof go) {
        setrlimit(RLIMIT_NOFILE, &inheritance->descriptors);
        sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
        execvpe(arguments[0], arguments, environment);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

static bool cannot_run(const char *program, int cause, GError **error) {
    g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM, "cannot run '%s': %s", program,
                g_strerror(cause));
    return false;
}

bool child_start(struct child *child, char **arguments, char **environment,
                 const struct inheritance *inheritance, GError **error) {
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return cannot_run(arguments[0], errno, error);
    /* Where SIGCHLD is ignored, the kernel throws the exit status away. */
    sighandler_t old_handler = signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0) {
        signal(SIGCHLD, old_handler);
        close(gate[0]);
        run_when_released(gate[1], arguments, environment, inheritance);
    }
    close(gate[1]);
    if (pid < 0) {
        close(gate[0]);
        return cannot_run(arguments[0], cause, error);
    }
    *child = (struct child){.pid = pid, .gate = gate[0]};
    return true;
}

bool child_release(struct child *child, const char *program, GError **error) {
    int cause;
    if (send(child->gate, "", 1, MSG_NOSIGNAL) < 0)
        return cannot_run(program, errno, error);
    if (TEMP_FAILURE_RETRY(read(child->gate, &cause, sizeof cause)) == sizeof cause)
        return cannot_run(program, cause, error);
    return true;
}

void child_abandon(struct child *child) {
    if (child->pid == 0)
        return;
    kill(child->pid, SIGKILL);
    child_wait(child);
}

void child_signal_family(const struct child *child, int signal) {
    g_autoptr(GArray) family = family_of(child->pid);
    for (guint i = 0; i < family->len; i++)
        kill(g_array_index(family, pid_t, i), signal);
}

int child_wait(struct child *child) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    close(child->gate);
    child->pid = 0;
    return status;
}
