/*
 * Which forks still have a child, or a child of that, with this process's memory. A fork is known
 * by the sequence number of the last event before it.
 *
 * Each fork locks that byte of a memfd, through an open file description that only a mapping
 * refers to. The parent unmaps it at once. A child keeps the mapping, and so the lock, until it
 * execs or exits, even if it closes every descriptor. So the kernel's locks are the list of forks.
 */
#pragma once

#include "perfmap/files/owned_file.h"

struct forks {
    struct owned_file memfd;
    void *mapping;       /* during a fork */
    uint64_t latest;     /* no later fork has a child */
    uint64_t unwatched;  /* the latest fork without a lock, whose children never count as ended */
    uint64_t last_found; /* had a child in this check */
};

/* The three fork handlers. A signal handler may fork, so they do not call malloc. */
void pm_forks_prepare(struct forks *forks, uint64_t sequence);
void pm_forks_in_parent(struct forks *forks);
void pm_forks_in_child(struct forks *forks);

/* Whether code that this event loaded may be a child's too. It makes no system call. */
static inline bool forked_since(const struct forks *forks, uint64_t loaded) {
    return loaded <= forks->latest || loaded <= forks->unwatched;
}

/* Begins a check: finds the latest fork that still has a child. */
void pm_forks_check(struct forks *forks);
/* In a check: whether a child may run code that these two events loaded and retired. */
bool pm_forks_between(struct forks *forks, uint64_t loaded, uint64_t retired);
