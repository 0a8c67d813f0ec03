/* Turns a failure of perf_event_open into a message with its cause and remedy. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Above this, the kernels of Debian and Ubuntu let no ordinary user sample anything. */
#define PARANOID_FOR_OWN_PROCESSES 2

#define EVERY_PROCESS (-1)

/* `cause` is the errno of perf_event_open for `pid`, which is 0 for ourselves. Returns false. */
bool explain_refusal(int cause, pid_t pid, GError **error);
