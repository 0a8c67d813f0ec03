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
/* A known thread is in that state, perhaps since earlier, and has had so many switches. */
void waits_add_found(struct waits *waits, struct context_switch found, uint64_t switch_count);
/* Copies the stack of a thread that waits at the sample's time, or is just about to. */
void waits_add_stack(struct waits *waits, const struct sample *sample, enum wait_source source);
void waits_add_exit(struct waits *waits, pid_t tid, uint64_t time);
/* Records were lost in that time. Waits end at its start, and count again once they are read:
 * without a gap, where the count of switches shows that none was lost. */
void waits_add_loss(struct waits *waits, uint64_t since, uint64_t until);

/* All that happened before the time has been added. */
void waits_advance(struct waits *waits, uint64_t time);

/* The threads that have waited for long and are yet to be read, as struct context_switch. The more
 * there are, the longer that is, so that reading them takes a bounded share of the time. */
GArray *waits_to_read(struct waits *waits, uint64_t now);

/* The milliseconds after which to ask again. */
int waits_pause(const struct waits *waits, uint64_t now);

/* The most stacks that it has held. So many waits can end at once. */
size_t waits_most_stacks(const struct waits *waits);

/* Hands over the waits that go on, up to the time. */
void waits_flush(struct waits *waits, uint64_t time);
