/* The command that is recorded: held before its exec until sampling is ready. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

struct child {
    pid_t pid; /* 0 when there is none to wait for */
    int gate;
};

/* What we change for ourselves, and the command gets as we got it. */
struct inheritance {
    sigset_t signal_mask;
    struct rlimit descriptors;
};

bool child_start(struct child *child, char **arguments, char **environment,
                 const struct inheritance *inheritance, GError **error);

/* Lets it exec. `program` is for the message if that fails. */
bool child_release(struct child *child, const char *program, GError **error);

/* Ends one that was not released, or whose exec failed. */
void child_abandon(struct child *child);

/* Sends the signal to the command and all its descendants. */
void child_signal_family(const struct child *child, int signal);

/* Returns the status as waitpid gives it. */
int child_wait(struct child *child);
