#include "profile/model/noise.h"

/* A comparison tests thousands of functions, and none should pass by chance. */
#define SIGMAS 4
/* With fewer, shares are too far from a normal distribution for that to hold. */
#define LEAST_SAMPLES 10
/* Runs differ even with endless samples, as a JIT decides otherwise in each. This is the standard
 * deviation of that difference, relative to the share. */
#define RUN_TO_RUN 0.05
/* Samples come in bursts, as of page faults. One burst may have this many, up to this share. */
#define BURST_SAMPLES 200
#define BURST_SHARE 0.01

/* Folded stacks from perf add up periods. Most of their rows are one sample, though the first few
 * have far shorter periods. */
#define LEAST_PERIOD 10000
#define LEAST_ROWS 10

static int by_weight(const void *left, const void *right) {
    const double *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* The weight of one sample, where a row stands for several. */
static double period_of_rows(const struct profile *profile) {
    guint count = profile->samples->len;
    if (count < LEAST_ROWS || profile->totals.weight / count < LEAST_PERIOD / 2.0)
        return 1;
    g_autofree double *weights = g_new(double, count);
    for (guint i = 0; i < count; i++)
        weights[i] = profile_sample(profile, i)->weight;
    qsort(weights, count, sizeof *weights, by_weight);
    return weights[count / 4] >= LEAST_PERIOD ? weights[count / 4] : 1;
}

double effective_samples(const struct profile *profile) {
    double total = profile->totals.weight, squares = 0;
    if (profile->info.unit == WEIGHT_SAMPLES && profile->info.thinning <= 1)
        return total / period_of_rows(profile);
    for (guint i = 0; i < profile->samples->len; i++)
        squares += profile_sample(profile, i)->weight * profile_sample(profile, i)->weight;
    return squares > 0 ? total * total / squares : 0;
}

static double variance_of(struct share share) {
    return share.fraction * (1 - share.fraction) / share.samples;
}

bool change_exceeds_noise(struct share before, struct share after) {
    if (MIN(before.samples, after.samples) < LEAST_SAMPLES)
        return false;
    double pooled = (before.fraction * before.samples + after.fraction * after.samples) /
                    (before.samples + after.samples);
    double spread = pooled * (1 - pooled), drift = RUN_TO_RUN * spread;
    /* The pooled estimate is too low where the smaller profile has the larger share. */
    double sampling = MAX(spread * (1 / before.samples + 1 / after.samples),
                          variance_of(before) + variance_of(after));
    double variance = sampling + drift * drift;
    double change = ABS(after.fraction - before.fraction);
    double burst = MIN(BURST_SHARE, BURST_SAMPLES / MIN(before.samples, after.samples));
    return change > burst && change * change > SIGMAS * SIGMAS * variance;
}
