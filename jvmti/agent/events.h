/* Starts and stops the flow of the JVM's events into libperfmap. */
#pragma once

#include <jvmti.h>

#include "jvmti/agent/options.h"

/* A later call adds what its options ask for. Failures are logged. */
bool events_start(JavaVM *vm, const struct agent_options *options, bool is_running);

/* Undoes all that, and removes the files. A later start begins afresh. */
bool events_stop(void);
