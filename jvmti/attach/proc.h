/* What attaching needs to know from /proc. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* /proc/PID/FILE, with newlines for NULs. A file that cannot be read is empty. */
char *read_proc(pid_t pid, const char *file);

/* A number of a line in /proc/PID/status; the last one if the line has fewer columns. */
guint64 status_number(const char *status, const char *label, unsigned column, unsigned base);

/* The path of the first mapping that matches the pattern, or NULL. `start` may be NULL. */
char *mapped_file(pid_t pid, const char *pattern, guint64 *start);

/* "stopped", "stopped by a debugger" or "frozen"; NULL for a process that can run. */
const char *why_suspended(pid_t pid);

/* Whether SIGQUIT goes to a HotSpot JVM's own handler. */
bool hotspot_handles_sigquit(pid_t pid);

/* When the process started, on the clock of g_get_real_time. */
gint64 real_start_time(pid_t pid);
