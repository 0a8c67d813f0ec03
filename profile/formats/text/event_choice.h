/* Periods of different events cannot be added, so a profile holds one: the first, or the first
 * that the user names. */
#pragma once

#include "profile/model/profile.h"

/* A hybrid processor has a PMU for each kind of core, and perf opens an event on each of them.
 * This is the name without that PMU, for g_free: "cycles:u" for "cpu_atom/cycles/u" and for
 * "cpu_core/cycles:u/". Any other name is copied. */
char *event_joint_name(const char *event);

/* Whether both have one joint name, and so belong in one profile. */
bool event_is_same(const char *event, const char *other);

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
