/* What passes between the daemon and its helper, on SOCK_SEQPACKET pairs.
 *
 * Each request comes with a socket of its own. The helper forks a process for it, which reports on
 * that socket and exits, so one that a producer holds up delays no other. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/code_ring.h"

#define HELPER_JOB_SECONDS 60
#define HELPER_MAX_FILES 128 /* that one inspection reports */

enum helper_job_kind {
    HELPER_SCAN,     /* a PROCESS for each that runs an attached file and has a journal */
    HELPER_INSPECT,  /* GONE; or a PROCESS and then a FILE for each of its journals and images */
    HELPER_MAKE_MAP, /* a FILE: the process's new, empty host-side perf map */
    HELPER_COPY,     /* copies the second descriptor to `path` in the process's symfs tree */
};

struct helper_request {
    enum helper_job_kind kind;
    struct producer_identity producer;
    bool replace; /* MAKE_MAP: a map that exists is known not to be the process's own */
    bool final;   /* COPY: the process will add nothing to the file */
    uint64_t max_bytes;
    char path[PATH_MAX];
};

enum helper_report_kind {
    /* On the helper's own socket. */
    HELPER_READY,    /* with the ring's maps */
    HELPER_RING_OFF, /* `text` says why */
    HELPER_ATTACHED, /* to a new file, whose processes have sent no events until now */
    /* On a job's. */
    HELPER_PROCESS,
    HELPER_GONE, /* it has exited, or runs another program */
    HELPER_FILE, /* `text` is its path in the process; without a descriptor if it cannot be read */
    HELPER_DONE,
};

struct helper_report {
    enum helper_report_kind kind;
    struct producer_identity producer;
    /* perf will not find the process's own map once it has gone: it has another pid or /tmp. */
    bool in_container;
    char text[PATH_MAX];
};

struct descriptors {
    unsigned count;
    int fds[CODE_RING_MAPS];
};

/* `passed` may be NULL, and stays the sender's. */
bool message_send(int socket, const void *message, size_t size, const struct descriptors *passed);
/* False at the end of the stream, and for a message of another size. */
bool message_receive(int socket, void *message, size_t size, struct descriptors *passed);
void descriptors_close(struct descriptors *descriptors);

/* For the helper's side. `fd` may be -1. */
void send_report(int socket, const struct helper_report *report, int fd);

/* Whether both describe one run of one program. */
bool same_producer(const struct producer_identity *a, const struct producer_identity *b);
