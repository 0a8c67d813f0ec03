/* Whether two profiles differ by more than two runs of one program would. */
#pragma once

#include "profile/model/profile.h"

/* Some part of a profile, such as a function's self or total time. */
struct share {
    double fraction; /* of the profile's weight, from 0 to 1 */
    double samples;  /* in the whole profile, from effective_samples */
};

/* How many equal samples would be as exact as the profile's. */
double effective_samples(const struct profile *profile);

/* The page has the same formula. */
bool change_exceeds_noise(struct share before, struct share after);
