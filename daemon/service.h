#pragma once

#include "daemon/options.h"

/* Serves until SIGINT or SIGTERM; exit after it. It forks, so no thread may have been started. */
bool run_service(const struct options *options, GError **error);
