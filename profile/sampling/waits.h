/* Turns context switches into samples of waiting. Every wait is timed, but only some have a stack.
 * A stack from a sampled switch stands also for its thread's earlier waits of about that length
 * that have none. One that was read during a wait stands for that alone. */
#pragma once

#include <glib.h>

#include "profile/sampling/events.h"

enum wait_source {
    TAKEN_AT_SWITCH,
    READ_DURING_WAIT,
};

/* The sample's time is the end of the wait, and its period is how long that took. */
typedef void wait_handler(const struct sample *sample, gpointer context);

struct waits *waits_new(wait_handler *handler, gpointer context);
void waits_free(struct waits *waits);

/* These come in any order, and take effect in waits_advance. */
void waits_add_switch(struct waits *waits, struct context_switch change);
/* Copies the stack of a thread that waits at the sample's time, or is just about to. */
void waits_add_stack(struct waits *waits, const struct sample *sample, enum wait_source source);
void waits_add_exit(struct waits *waits, pid_t tid, uint64_t time);
/* Records were lost in that time. Waits end at its start, and count again once they are read. */
void waits_add_loss(struct waits *waits, uint64_t since, uint64_t until);

/* All that happened before the time has been added. */
void waits_advance(struct waits *waits, uint64_t time);

/* The threads that have waited for long and are yet to be read, as struct context_switch. The more
 * there are, the longer that is, so that reading them takes a bounded share of the time. */
GArray *waits_to_read(struct waits *waits, uint64_t now);

/* Whether a wait that was long enough to be read has lately ended without a stack. */
bool waits_are_missed(const struct waits *waits, uint64_t now);

/* Hands over the waits that go on, up to the time. */
void waits_flush(struct waits *waits, uint64_t time);
