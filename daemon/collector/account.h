/* What the tables of each user's processes hold, so that no user can leave nothing for the rest. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define MAX_PROCESSES_PER_USER 4096
/* All users together may hold this many times what one may. */
#define USER_SHARES 4

struct holdings {
    size_t processes;
    size_t memory;
    size_t descriptors;
    size_t symbols; /* live ones; only counted */
};

struct accounts {
    struct holdings user_limit;
    struct holdings total;
    GHashTable *by_user; /* of struct holdings */
};

void accounts_init(struct accounts *accounts, size_t user_memory, size_t descriptors);
void accounts_clear(struct accounts *accounts);

/* Changes what one of the user's processes holds from `*held` to `now`. */
void accounts_charge(struct accounts *accounts, uid_t user, struct holdings *held,
                     struct holdings now);

/* What is left within the user's own limit. */
struct holdings accounts_user_room(const struct accounts *accounts, uid_t user);
/* What is left within the limit of all users. */
struct holdings accounts_common_room(const struct accounts *accounts);
/* The lesser of the two. */
struct holdings accounts_room(const struct accounts *accounts, uid_t user);
