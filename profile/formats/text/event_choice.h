/* Periods of different events cannot be added, so a profile holds one: the first, or the first
 * that the user names. On a hybrid processor, perf opens an event on the PMU of each kind of core,
 * and those count as one. */
#pragma once

#include "profile/model/profile.h"

struct event_choice {
    const char *wanted; /* NULL for the first; "cpu_atom/cycles/" picks one kind of core */
    char *chosen;       /* the profile's name for the event */
    GPtrArray *others;
};

void event_choice_clear(struct event_choice *choice);

/* Whether this event's samples belong in the profile. */
bool event_choice_accepts(struct event_choice *choice, const char *event);

/* Fails where the wanted event never came; else notes those that were left out. */
bool event_choice_finish(const struct event_choice *choice, const char *input,
                         struct profile *profile, GError **error);
