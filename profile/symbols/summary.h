#pragma once

#include "profile/model/profile.h"

/* Notes why samples are unnamed or ambiguous, and what would mend each cause. */
void note_unnamed_samples(struct profile *profile);
