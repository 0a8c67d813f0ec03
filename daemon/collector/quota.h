/* Limits on what the daemon spends on each user's processes, so that none can starve the rest. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define MAX_PROCESSES_PER_USER 4096
/* All users together may use this many times what one may. */
#define USER_SHARES 4

struct resources {
    size_t processes;
    size_t memory;
    size_t descriptors;
    size_t symbols; /* live ones; counted, but not limited */
};

struct quotas {
    struct resources user_limit;
    struct resources total;
    GHashTable *by_user; /* of struct resources */
};

struct quotas quotas_new(size_t user_memory, size_t descriptors);

/* Changes the charge for one of the user's processes from `*charged` to `now`. */
void quotas_charge(struct quotas *quotas, uid_t user, struct resources *charged,
                   struct resources now);

/* What is left within the limit of all users. */
struct resources quotas_left_for_all(const struct quotas *quotas);
/* What is left within both that and the user's own limit. */
struct resources quotas_left(const struct quotas *quotas, uid_t user);
