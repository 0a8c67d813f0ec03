/* The part of a profile that a report shows. */
#pragma once

#include "profile/model/profile.h"

/* Zero selects everything. A sample must match one of each list. */
struct selection {
    double from;      /* seconds after the profile's start */
    double to;        /* the first moment that is left out, or 0 */
    char **threads;   /* ids, roles, or names in which * and ? are wildcards */
    char **processes; /* ids, or such names */
};

/* Drops the other samples, and notes how many. If none would be left, it fails, says what there is
 * to choose from, and changes nothing. `name` is for that message. */
bool select_samples(struct profile *profile, const struct selection *selection, const char *name,
                    GError **error);

/* Names each thread after its pool. Call it after name_functions. */
void group_pools(struct profile *profile);
