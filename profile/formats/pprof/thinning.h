/* Adds a share of the samples of one of our own files: one is drawn from each run of them, and
 * takes the run's weight. A run has one process name, unit and container, so their sums hold. */
#pragma once

#include "profile/formats/pprof/tables.h"

struct selection;

struct thinning {
    guint most;            /* about how many of the wanted samples to keep; not 0 */
    struct interval range; /* the samples outside it are left out */
    /* The unwanted keep their labels, their thread and their sum, but no stack. */
    bool (*wants)(const struct selection *selection, struct process_labels labels, pid_t pid,
                  pid_t tid, const char *thread);
    const struct selection *selection;
};

/* `start` is the file's, on the profile's clock. Weights are multiplied by `factor`. */
void pprof_add_thinned(struct pprof_tables *tables, const struct thinning *thinning, uint64_t start,
                       double factor);
