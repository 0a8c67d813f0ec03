/* Why samples are unnamed or ambiguous, and what would mend each cause, as a profile's notes. */
#pragma once

#include "profile/stacks/profile.h"
#include "profile/symbolizer/symbolizer.h"

struct doubtful_samples {
    const struct location *location; /* of their innermost frame */
    uint64_t count;
};

/* `doubts` holds struct doubtful_samples, and is sorted here. */
void summarize_doubts(struct profile *profile, GArray *doubts);
