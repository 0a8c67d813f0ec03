/* Holds the root folders of other mount namespaces open, so that a container's files can be read
 * after its last process has gone. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct root_cache {
    GHashTable *roots;
};

void root_cache_init(struct root_cache *cache);
void root_cache_clear(struct root_cache *cache);

/* Sets *root to the process's root, AT_FDCWD if that is ours. Leaves it if that cannot be had. */
void root_cache_get(struct root_cache *cache, pid_t pid, int *root);

/* Closes all roots but those in the set of descriptors. */
void root_cache_keep_only(struct root_cache *cache, GHashTable *in_use);
