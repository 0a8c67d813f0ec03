#pragma once

#include <stubscope/perfmap.h>

/* Checks `given`, which may be NULL, and fills its gaps from the environment and the defaults. */
int pm_options_resolve(const struct perfmap_options *given, struct perfmap_options *out);
