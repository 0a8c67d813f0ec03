/* The helper's jobs that keep a container's names on the host: /tmp/perf-PID.map, and copies of its
 * files under /tmp/perf-PID.symfs. Each runs with the rights of the process's owner alone, in a
 * process of its own, which exits after it. */
#pragma once

#include "daemon/helper/messages.h"

bool make_host_map(const struct helper_request *request, int socket);
bool copy_to_symfs(const struct helper_request *request, int source);
