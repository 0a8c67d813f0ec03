/* Finds and signals this process's descendants, also orphans and those in other sessions. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>
#include <sys/wait.h>

#include "profile/record/stop_signals.h"

/* From here on, our descendants are exactly the processes that we start and theirs. This may return
 * in a new process, so call it before there is a thread or a sampler, and with the stop signals
 * blocked. SIGCHLD must not be ignored. False, with errno, on failure. */
bool adopt_descendants(int signal_fd);

/* Sends each the signal, unless the terminal has, and continues those that are stopped. `child`, or
 * 0, is a child that is not yet reaped: it is signalled even if /proc hides it. The set `signalled`
 * gets the pids that have had the signal. Those already in it are skipped, with their descendants.
 */
void signal_descendants(pid_t child, struct ending ending, GHashTable *signalled);

/* One of our children, or 0. Without a child there is no descendant. */
pid_t any_descendant(void);

/* What a shell makes of waitpid's status. */
#define SIGNAL_STATUS_BASE 128
static inline int shell_status(int status) {
    return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
