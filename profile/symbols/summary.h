/* The notes that say what is wrong with a profile's names and stacks, and what would mend it. */
#pragma once

#include "profile/model/profile.h"
#include "profile/unwind/stack_end.h"

void note_unnamed_samples(struct profile *profile);

/* Zero is empty. It points into the profile whose samples it counts. */
struct stack_faults {
    GHashTable *stops[STACK_END_COUNT]; /* counts, by the location that could not be left */
    uint64_t skipping_callers;
};

void stack_faults_add(struct stack_faults *faults, enum stack_end end, const struct location *last);
void stack_faults_clear(struct stack_faults *faults);
void note_stack_faults(struct profile *profile, const struct stack_faults *faults);
