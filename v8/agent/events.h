/* Publishes what V8 reports. */
#pragma once

#include "v8/agent/v8_api.h"

/* Publishes the code that the isolate has had since that time, and all that it makes from now on.
 * Call it on the isolate's thread. */
void events_start(struct isolate *isolate, uint64_t since_ns);
