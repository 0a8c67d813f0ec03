/* SIGINT, SIGTERM and SIGHUP, which end a recording and must not end us. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* What ended the sampling. */
struct ending {
    int signal;         /* that the command is to end by; 0 if it ended by itself */
    bool from_terminal; /* so our process group has had it already */
};

/* Blocks them for good, and returns a signalfd for them, or -1. */
int stop_signals_open(bool runs_command, sigset_t *old_mask);

/* Takes one that has come, without waiting. */
bool stop_signals_read(int fd, struct ending *ending);
