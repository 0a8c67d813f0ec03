/* What the states and signal masks of a process's threads show. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* "stopped", "stopped by a debugger" or "frozen"; NULL for a process that can run. */
const char *why_suspended(pid_t pid);

/* Whether SIGQUIT goes to a HotSpot JVM's own handler. */
bool hotspot_handles_sigquit(pid_t pid);

/* The kernel's copy of a stack ends at a page that was never touched, and JDK 25 starts with one.
 * This reads the top of each thread's stack. False if it is too early for that. */
bool touch_thread_stacks(pid_t pid);
