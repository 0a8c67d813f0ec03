#pragma once

#include "daemon/stubs/host.h"

/* Runs the stubs in turn on the calling thread, so that a profiler's stacks reach main. */
bool run_workload(const struct perfmap_options *options, double seconds, GError **error);
