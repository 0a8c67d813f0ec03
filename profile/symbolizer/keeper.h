/* Holds descriptors for what an exit or a deletion would take away: files, and the file systems of
 * other mount namespaces. It takes at most half of the descriptors that a process may have. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "profile/symbolizer/removed_files.h"

struct keeper {
    GHashTable *roots;
    GArray *held; /* of int */
    unsigned limit;
    struct removed_files removed;
};

enum keep_priority {
    KEEP_IF_ROOMY, /* a program or library, which will most likely stay at its path */
    KEEP_IF_POSSIBLE,
};

void keeper_init(struct keeper *keeper);
void keeper_clear(struct keeper *keeper);

/* Takes the descriptor over, and returns it; or closes it and returns -1. */
int keeper_hold(struct keeper *keeper, int fd, enum keep_priority priority);

/* Sets *root to the process's root, AT_FDCWD if that is ours. False if it cannot be had. */
bool keeper_root(struct keeper *keeper, pid_t pid, int *root);
