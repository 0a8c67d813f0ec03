/* The helper: the one process of the daemon that keeps its capabilities. It attaches the BPF
 * program, and does the jobs of messages.h. It takes no input from clients, and reads a producer's
 * files only to copy them. */
#pragma once

#include "daemon/helper/attacher.h"

struct helper {
    pid_t pid; /* 0 while it does not run */
    int socket;
};

/* Forks it. Its first report is HELPER_READY or HELPER_RING_OFF. */
bool helper_start(struct helper *helper, const struct attach_options *options, GError **error);
/* Returns once it has detached. It also exits when the daemon is killed. */
void helper_stop(struct helper *helper);
