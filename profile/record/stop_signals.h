/* SIGINT, SIGTERM and SIGHUP, which end a recording or a trace and must not end us. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* What ended the sampling. */
struct ending {
    int signal;          /* to send to the command; 0 if it ended by itself */
    bool from_terminal;  /* so our process group has had it already */
    uint64_t not_before; /* a time at which the signal had not yet come */
};

/* Blocks them permanently, and returns a signalfd for them, or -1. */
int stop_signals_open(bool runs_command, sigset_t *old_mask);

/* Reads a pending one, without waiting. */
bool stop_signals_read(int fd, struct ending *ending);
