#include "profile/record/runner.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "profile/record/descendants.h"

#define POLL_MICROSECONDS 50000
/* `timeout` sends its signal twice, to us and to our process group, and that counts as one. */
#define DUPLICATE_SIGNAL_SECONDS 0.2
#define LONG_WAIT_SECONDS 0.5
/* What outlasts SIGKILL for this long is another user's, or is stuck in the kernel. */
#define KILL_SECONDS 2

static bool cannot_run(const char *program, int cause, GError **error) {
    return fail_with(error, ERROR_SYSTEM, "cannot run '%s': %s", program, g_strerror(cause));
}

bool runner_prepare(struct runner *runner, GError **error) {
    /* Where SIGCHLD is ignored, the kernel throws the exit status away. */
    runner->on_sigchld = signal(SIGCHLD, SIG_DFL);
    return adopt_descendants(runner->signal_fd) ||
           fail_with(error, ERROR_SYSTEM, "cannot run the command: %s", g_strerror(errno));
}

/* Waits for a byte on the socket before the exec, and sends back the errno if that fails. */
G_NORETURN static void run_when_released(const struct runner *runner, int gate, char **arguments,
                                         char **environment) {
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, sizeof go)) == sizeof go) {
        signal(SIGCHLD, runner->on_sigchld);
        setrlimit(RLIMIT_NOFILE, &runner->descriptors);
        sigprocmask(SIG_SETMASK, &runner->signal_mask, NULL);
        execvpe(arguments[0], arguments, environment);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

bool runner_start(struct runner *runner, char **arguments, char **environment, GError **error) {
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return cannot_run(arguments[0], errno, error);
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0) {
        close(gate[0]);
        run_when_released(runner, gate[1], arguments, environment);
    }
    close(gate[1]);
    if (pid < 0) {
        close(gate[0]);
        return cannot_run(arguments[0], cause, error);
    }
    /* A Ctrl-C from before the fork did not reach the child. It blocks SIGINT until it is released,
     * so it gets only one if the Ctrl-C came after. */
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGINT))
        kill(pid, SIGINT);
    runner->pid = pid;
    runner->gate = gate[0];
    return true;
}

bool runner_release(struct runner *runner, const char *program, GError **error) {
    int cause;
    if (send(runner->gate, "", 1, MSG_NOSIGNAL) < 0)
        return cannot_run(program, errno, error);
    if (TEMP_FAILURE_RETRY(read(runner->gate, &cause, sizeof cause)) == sizeof cause)
        return cannot_run(program, cause, error);
    return true;
}

bool runner_reap(struct runner *runner) {
    pid_t pid;
    for (int status; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        if (pid == runner->pid && !runner->exited) {
            runner->exited = true;
            runner->status = status;
        }
    }
    return pid == 0;
}

/* Returns whether they all ended before the time was up or the user asked again. */
static bool signal_and_wait(struct runner *runner, struct ending ending, void (*waiting)(void)) {
    g_autoptr(GHashTable) signalled = g_hash_table_new(NULL, NULL);
    for (g_autoptr(GTimer) timer = g_timer_new(); runner_reap(runner);) {
        /* A child that was born too late for the first round is signalled once it is an orphan.
         * Until then its parent may be using it to clean up. */
        signal_descendants(runner->exited ? 0 : runner->pid, ending, signalled);
        ending.from_terminal = false;
        struct ending again;
        double seconds = g_timer_elapsed(timer, NULL);
        bool asked_again =
            stop_signals_read(runner->signal_fd, &again) && seconds > DUPLICATE_SIGNAL_SECONDS;
        if (asked_again || seconds >= GRACE_SECONDS)
            return false;
        if (waiting && seconds >= LONG_WAIT_SECONDS) {
            waiting();
            waiting = NULL;
        }
        g_usleep(POLL_MICROSECONDS);
    }
    return true;
}

/* Repeatedly, since a descendant may fork during the scan. */
static void kill_descendants(struct runner *runner) {
    g_autoptr(GTimer) timer = g_timer_new();
    while (runner_reap(runner) && g_timer_elapsed(timer, NULL) < KILL_SECONDS) {
        g_autoptr(GHashTable) signalled = g_hash_table_new(NULL, NULL);
        signal_descendants(runner->exited ? 0 : runner->pid, (struct ending){.signal = SIGKILL},
                           signalled);
        g_usleep(POLL_MICROSECONDS);
    }
}

static void end_command(struct runner *runner, struct ending ending, void (*waiting)(void),
                        struct profile *profile) {
    if (signal_and_wait(runner, ending, waiting))
        return;
    g_autofree char *who = runner->exited
                               ? g_strdup_printf("the command's descendant %d", any_descendant())
                               : g_strdup("the command");
    kill_descendants(runner);
    if (runner_reap(runner))
        profile_note(profile,
                     "process %d did not end when told to, and cannot be killed: it is another "
                     "user's, or waits in the kernel",
                     any_descendant());
    else
        profile_note(profile, "%s did not end when told to, and was killed", who);
}

static void note_survivor(struct profile *profile) {
    pid_t survivor = any_descendant();
    if (survivor)
        profile_note(
            profile,
            "the command has ended, but its descendant %d runs on, and may leave a "
            "runtime's files behind; to sample it, use -p %d, or keep it in the foreground",
            survivor, survivor);
}

int runner_finish(struct runner *runner, struct ending ending, void (*waiting)(void),
                  struct profile *profile) {
    /* A debugger hears of an exit before the parent does. */
    while (ending.signal == 0 && runner_reap(runner) && !runner->exited)
        g_usleep(POLL_MICROSECONDS);
    if (ending.signal != 0)
        end_command(runner, ending, waiting, profile);
    else if (runner_reap(runner))
        note_survivor(profile);
    close(runner->gate);
    runner->pid = 0;
    if (!runner->exited)
        return EXIT_FAILURE;
    /* A JVM, for one, exits with the status that dying of the signal would give. */
    if (ending.signal != 0 && shell_status(runner->status) == SIGNAL_STATUS_BASE + ending.signal)
        return EXIT_SUCCESS;
    if (WIFSIGNALED(runner->status))
        profile_note(profile, "the command died of signal %d (SIG%s)", WTERMSIG(runner->status),
                     sigabbrev_np(WTERMSIG(runner->status)) ?: "RT");
    return shell_status(runner->status);
}

void runner_abandon(struct runner *runner) {
    if (runner->pid == 0)
        return;
    close(runner->gate); /* ends a child that was never released */
    if (!signal_and_wait(runner, (struct ending){.signal = SIGTERM}, NULL))
        kill_descendants(runner);
    runner->pid = 0;
}
