/* The tree of cgroups, version 2. A cgroup is given by its folder, and its id is that folder's
 * inode number. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Where the tree is mounted. NULL if it is not, or if perf events follow a tree of version 1. */
const char *cgroup_root(GError **error);

/* Each returns a folder for g_free, or NULL. A unit is one of the system's, and not of a user or a
 * container. */
char *cgroup_with_id(const char *root, uint64_t id);
char *cgroup_of_unit(const char *root, const char *unit);

/* Adds the pids in a cgroup and in those below it to the set. False if it cannot be read. */
bool cgroup_add_processes(const char *folder, GHashTable *pids);

bool has_unit_suffix(const char *name);

/* A container's label has this many digits of its id. */
#define CONTAINER_ID_SHOWN 12

/* What a cgroup's path says of its processes. Each is for g_free, and may be NULL. */
struct cgroup_owner {
    char *unit;
    char *container;
};
struct cgroup_owner cgroup_owner(const char *path);
