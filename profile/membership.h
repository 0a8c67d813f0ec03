/* Gives the process table and the runtime tracker their events, and makes up those that the kernel
 * did not send: for a process that was there before us or was moved into our cgroup, and for one
 * that was moved out or whose exit was lost. */
#pragma once

#include "profile/runtimes/runtime_tracker.h"
#include "profile/sampling/scope.h"

/* Zero but for the first three is a start. */
struct membership {
    struct process_table *processes;
    struct runtime_tracker *runtimes;
    const struct recording *recording;
    const struct scope *scope; /* NULL under a command */

    GHashTable *members; /* as scope_members gave them, if this poll has had to ask */
    uint64_t compared;  /* when the table was last compared with /proc; 0 has the next poll do so */
    GHashTable *listed; /* during such a poll: the members at that time */
    GArray *missing;    /* and the pids that the table alone had */
};

/* These enclose each poll: the first before the kernel's records are fetched, and the second once
 * they are applied up to `now`. */
void membership_begin_poll(struct membership *membership);
void membership_end_poll(struct membership *membership, uint64_t now, struct profile *profile);

void membership_apply(struct membership *membership, const struct task_event *event,
                      struct profile *profile);
/* For a sampled process, once the events are applied. */
void membership_notice(struct membership *membership, pid_t pid, struct profile *profile);
