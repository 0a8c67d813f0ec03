/* Says why the kernel would not sample, and what would mend that. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* `cause` is the errno of perf_event_open for `pid`, which is 0 for ourselves. Returns false. */
bool explain_refusal(int cause, pid_t pid, GError **error);
