/* Makes the agent library reachable from a JVM in another mount namespace. */
#pragma once

#include "jvmti/attach/temp_file.h"

/* The path for the JVM to load: of ours if it sees the same file, or else of a `copy` in its own
 * file system; with an `agent_fd` of -1, `agent` is the JVM's own. The caller must have the JVM's
 * user and group. */
char *agent_file_provide(const struct target *target, const char *agent, int agent_fd,
                         struct temp_file *copy, GError **error);
