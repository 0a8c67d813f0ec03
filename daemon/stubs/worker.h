/* The thread that calls stubs. Each call gets time slices, so a long one holds up no other. */
#pragma once

#include <stubscope/stub_routines.h>
#include <systemd/sd-event.h>

#include "daemon/server/request.h"

struct stub_worker *stub_worker_new(sd_event *loop, GError **error);
/* Returns once no stub runs. The event loop must have ended. */
void stub_worker_stop(struct stub_worker *worker);

/* Replies once the calls are made, and gives up if the client goes. */
void stub_worker_call(struct stub_worker *worker, struct request *request,
                      const struct stub_descriptor *stub, uint64_t count);
