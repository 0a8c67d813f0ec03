/* The part of a profile that a report shows. */
#pragma once

#include "profile/view/period.h"

/* Zero selects everything. A sample must match one of each list. */
struct selection {
    struct period period;
    char **threads;    /* ids, roles, or names in which * and ? are wildcards */
    char **processes;  /* ids, or such names */
    char **units;      /* such names; ".service" may be left out */
    char **containers; /* such names, or ids of any length */
};

/* Drops the other samples, and notes how many. If none would be left, it fails, says what there is
 * to choose from, and changes nothing. `name` is for that message. */
bool select_samples(struct profile *profile, const struct selection *selection, const char *name,
                    GError **error);

/* False if it has no sample of that thread, whatever the time and the stack. */
bool may_select(const struct selection *selection, struct process_labels labels, pid_t pid,
                pid_t tid, const char *thread);

/* Drops the samples outside it, with no note. It is on the recording's clock. */
void keep_interval(struct profile *profile, struct interval interval);

/* Names each thread after its pool. Call it after name_functions. */
void group_pools(struct profile *profile);
