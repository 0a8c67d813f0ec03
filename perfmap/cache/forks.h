/*
 * Which forks still have a child, or a child of that, with this process's memory. A fork is known
 * by the sequence number of the last event before it.
 *
 * Each fork locks that byte of a memfd, through an open file description that only a mapping
 * refers to. The parent unmaps it at once. A child keeps the mapping, and so the lock, until it
 * execs or exits, even if it closes every descriptor.
 */
#pragma once

#include "perfmap/files/owned_file.h"

struct forks {
    struct owned_file memfd;
    void *mapping;       /* during a fork */
    uint64_t *sequences; /* ascending */
    size_t count, capacity;
    size_t count_at_check;
    uint64_t unwatched; /* the latest fork without a lock, whose children count as immortal */
    bool some_ended;    /* set by a check; the caller clears it */
};

/* The three fork handlers. A signal handler may fork, so they do not call malloc. */
void pm_forks_prepare(struct forks *forks, uint64_t sequence);
void pm_forks_in_parent(struct forks *forks);
void pm_forks_in_child(struct forks *forks);

/* Forgets the forks whose children have all ended. */
void pm_forks_check(struct forks *forks);
/* Whether a child may run code that these two events loaded and retired. */
bool pm_forks_between(const struct forks *forks, uint64_t loaded, uint64_t retired);
void pm_forks_destroy(struct forks *forks);
