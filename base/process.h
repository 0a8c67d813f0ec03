/* What /proc says about a running process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"

#define DELETED_SUFFIX " (deleted)"

struct process_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    bool executable;
    bool deleted;
    char *path; /* "" if anonymous; without " (deleted)" */
};

/* /proc/PID/NAME, for g_free. */
char *process_read_text(pid_t pid, const char *name, GError **error);

/* False for one that has exited, even if its parent has yet to wait for it. */
bool process_is_running(pid_t pid);

/* /proc/PID shows no memory, root or descriptors once the main thread has exited, but /proc/THREAD
 * does. Gives `pid` itself unless that is so. */
pid_t process_live_thread(pid_t pid);

/* An array of struct process_mapping, by address. */
GArray *process_mappings(pid_t pid, GError **error);

struct process_identity {
    pid_t inner_pid;            /* what it calls itself, and so its files */
    uid_t user;                 /* whose files it makes */
    gid_t group;                /* likewise */
    int64_t started;            /* in microseconds since 1970, up to a clock tick early */
    uint64_t started_monotonic; /* the same, in nanoseconds of CLOCK_MONOTONIC */
    uint64_t start_ticks;       /* the same, as /proc/PID/stat gives it to us */
    uint64_t start_stack;       /* changes at an exec; 0 while it exits, or if we may not see it */
    pid_t parent;
    struct clock_offsets clock;
};

bool process_identify(pid_t pid, struct process_identity *identity, GError **error);

/* The inode number that journals give for it, or 0. */
uint64_t own_pid_namespace(void);

/* The path in /proc/PID/fd of a descriptor for the mapping's device and inode, or NULL. */
char *process_descriptor_for(pid_t pid, const struct process_mapping *mapping);

/* Whether perf takes a mapping of this name for anonymous memory, and reads the perf map for it. */
bool mapping_is_anonymous(const char *path);

/* The PID of a path whose last part is the prefix, a PID and the suffix; or 0. */
pid_t pid_in_path(const char *path, const char *prefix, const char *suffix);
