/* Makes the agent library reachable from a JVM in another mount namespace. */
#pragma once

#include "jvmti/attach/temp_file.h"

/* Where a copy may go, up to a NULL. */
extern const char *const agent_copy_folders[];

/* False also on a noexec mount. */
bool agent_file_copy(int agent_fd, int copy_fd);

/* The path for the JVM to load: of ours if it sees the same file, or else of a `copy` in its own
 * file system. The caller must have the JVM's user and group. */
char *agent_file_provide(const struct target *target, const char *agent, int agent_fd,
                         struct temp_file *copy, GError **error);
