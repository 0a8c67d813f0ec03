/* The helper: the one process of the daemon that keeps its capabilities. It attaches the ring, and
 * does the jobs of messages.h. It takes no input from clients, and reads none of a producer's files
 * but to copy it. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

struct helper_options {
    const char *library;
    const char *agent; /* need not exist */
    GStrv others;      /* may be NULL */
    uint32_t ring_bytes;
};

struct helper {
    pid_t pid;
    int socket;
};

/* Forks it. Its first report is HELPER_READY or HELPER_RING_OFF. */
struct helper *helper_start(const struct helper_options *options, GError **error);
/* Returns once it has detached. It also exits when the daemon is killed. */
void helper_stop(struct helper *helper);
