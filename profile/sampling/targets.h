/* What to sample, other than a command that we start. */
#pragma once

#include <glib.h>

enum target_kind {
    TARGET_NONE,
    TARGET_PROCESSES, /* with their descendants */
    TARGET_CGROUP,    /* with those below it */
    TARGET_UNIT,
    TARGET_ALL,
};

struct targets {
    enum target_kind kind;
    GArray *pids; /* pid_t */
    char *name;   /* of the cgroup or the unit, as the user gave it */
};
