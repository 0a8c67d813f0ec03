/* The helper's jobs that look at processes. Each runs in a process of its own. */
#pragma once

#include "daemon/helper/attacher.h"
#include "daemon/helper/messages.h"

bool scan_processes(const struct attacher *attacher, int socket);
bool inspect_process(const struct producer_identity *expected, int socket);
