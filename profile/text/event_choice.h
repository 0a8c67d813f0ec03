/* Periods of different events cannot be added, so a profile holds one: the first, or the first
 * that the user names. */
#pragma once

#include "profile/stacks/profile.h"

struct event_choice {
    const char *wanted; /* NULL for the first */
    char *chosen;
    GPtrArray *others;
};

void event_choice_clear(struct event_choice *choice);

bool event_choice_accepts(struct event_choice *choice, const char *event);

/* Fails where the wanted event never came; else notes those that were left out. */
bool event_choice_finish(const struct event_choice *choice, const char *input,
                         struct profile *profile, GError **error);
