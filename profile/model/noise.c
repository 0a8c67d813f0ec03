#include "profile/model/noise.h"

/* A comparison tests thousands of functions, and none should pass by chance. */
#define SIGMAS 4
/* Runs differ even with endless samples, as a JIT decides otherwise in each. This is the standard
 * deviation of that difference, relative to the share. */
#define RUN_TO_RUN 0.1

bool change_exceeds_noise(struct share before, struct share after) {
    if (before.samples <= 0 || after.samples <= 0)
        return false;
    double pooled = (before.fraction * before.samples + after.fraction * after.samples) /
                    (before.samples + after.samples);
    double spread = pooled * (1 - pooled), drift = RUN_TO_RUN * spread;
    double variance = spread * (1 / before.samples + 1 / after.samples) + drift * drift;
    double change = after.fraction - before.fraction;
    return spread > 0 && change * change > SIGMAS * SIGMAS * variance;
}
