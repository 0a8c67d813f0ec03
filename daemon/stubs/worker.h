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

/* On the calling thread. Returns how many calls it made. */
uint64_t call_for_a_slice(const struct stub_descriptor *stub, struct stub_scratch *scratch,
                          uint64_t most, uint64_t slice_ns);
