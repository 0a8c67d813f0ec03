/* Finds a recorded process's perf map. Only a pid ties the two, and pids are reused. */
#pragma once

#include "profile/symbolizer/recorded_process.h"

/* Whether a file named after the pid was written once the process had gone. */
bool written_by_successor(const struct recorded_process *process, const struct session *session,
                          const struct stat *status);

/* A descriptor for the caller to close, or -1 with the reason in *doubt. Sets the path and the root
 * of `map`, and falls back on the descriptor held there. */
int perf_map_open(const struct recorded_process *process, struct session *session,
                  struct mapped_file *map, enum doubt *doubt);
