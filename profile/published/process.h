/* What /proc says about a running process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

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

/* An array of struct process_mapping, by address. */
GArray *process_mappings(pid_t pid, GError **error);

struct process_identity {
    pid_t inner_pid; /* what it calls itself, and so its files */
    uid_t user;      /* whose files it makes */
    int64_t started; /* in microseconds since 1970, up to a clock tick early */
};

bool process_identify(pid_t pid, struct process_identity *identity, GError **error);

/* Whether the process has a descriptor for the file. */
bool process_holds_open(pid_t pid, dev_t device, uint64_t inode);

/* Whether perf takes a mapping of this name for anonymous memory, and reads the perf map for it. */
bool mapping_is_anonymous(const char *path);
