/* Runs the recorded command, and ends it with all its descendants. It knows nothing of sampling. */
#pragma once

#include <sys/resource.h>

#include "profile/model/profile.h"
#include "profile/record/stop_signals.h"

/* A process that ignores its signal is killed after this long, or at the next stop signal. */
#define GRACE_SECONDS 10

struct runner {
    pid_t pid; /* the command's; 0 before it is started */
    int gate;  /* a socket on which the child waits before its exec */
    bool exited;
    int status; /* as waitpid gives it */

    int signal_fd;
    /* Our original settings, which are restored for the command. */
    sigset_t signal_mask;
    struct rlimit descriptors;
    sighandler_t on_sigchld;
};

/* Call first: see adopt_descendants. Set `signal_fd`, `signal_mask` and `descriptors` before. */
bool runner_prepare(struct runner *runner, GError **error);

/* Holds the command before its exec, until it is released. `program` is for the message. */
bool runner_start(struct runner *runner, char **arguments, char **environment, GError **error);
bool runner_release(struct runner *runner, const char *program, GError **error);

/* Call often, so that no orphan stays a zombie. Returns whether any descendant is left. */
bool runner_reap(struct runner *runner);

/* With a signal, ends every descendant; without one, the command must have exited. Notes what the
 * user should know, and returns our exit status. `waiting`, or NULL, is called if it takes long. */
int runner_finish(struct runner *runner, struct ending ending, void (*waiting)(void),
                  struct profile *profile);

/* Ends a command that is still running, as SIGTERM to us would. */
void runner_abandon(struct runner *runner);
