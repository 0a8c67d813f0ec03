/* Gets the agent to where a JVM can open it. */
#pragma once

#include "jvmti/attach/guest_file.h"

/* Where a copy may go, up to a NULL. */
extern const char *const agent_copy_folders[];

/* False also where the copy could not be run. */
bool agent_file_copy(int agent_fd, int copy_fd);

/* The path for the JVM to load: of ours if it sees the same file, or else of a `copy` in its own
 * file system. The caller must have the JVM's user and group. */
char *agent_file_offer(const struct target *target, const char *agent, int agent_fd,
                       struct guest_file *copy, GError **error);
