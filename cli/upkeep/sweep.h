/* Removes our files of ended processes. */
#pragma once

#include "cli/upkeep/folder.h"
#include "cli/upkeep/running.h"

struct sweep {
    const struct running_processes *running;
    const struct folder *tmp; /* where perf maps are; may be NULL */
    int64_t cutoff_ns;        /* files written since stay */
    bool dry_run;
    /* `error` is an errno, or 0 if the file was removed. */
    void (*report)(const char *path, uint64_t bytes, int error);
};

/* A folder of journals, jitdumps and images, and the perf maps of its journals. Where other
 * programs may write too, a jitdump needs a journal's proof. */
void sweep_folder(const struct sweep *sweep, const struct folder *folder, bool is_own_folder);

/* What the daemon keeps in /tmp for containers. */
void sweep_host_copies(const struct sweep *sweep);
