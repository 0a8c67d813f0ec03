/* The daemon's own stubs. */
#pragma once

#include <glib.h>
#include <stubscope/perfmap.h>
#include <stubscope/stub_routines.h>

#include "daemon/stubs/worker.h"

typedef struct stub_host {
    struct perfmap *perfmap;
    struct stubgen *generator;
    struct stub_worker *worker; /* NULL until the service starts it */
} StubHost;

/* Generates every routine. It first drops the process's capabilities, which generated code must
 * not have, so call it before starting any thread. */
struct stub_host *stub_host_open(const struct perfmap_options *options, GError **error);
void stub_host_close(struct stub_host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StubHost, stub_host_close)
