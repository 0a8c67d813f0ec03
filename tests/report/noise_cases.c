/* Prints noise.c's verdict on a grid of changes, for the page's copy of the formula to match:
 * rows of two shares, their profiles' samples, and 1 or 0. */
#include <stdio.h>

#include "profile/model/noise.h"

#define STEPS 60

int main(void) {
    static const double samples[] = {7, 47, 1009, 30011, 5000011};
    for (size_t i = 0; i < G_N_ELEMENTS(samples) * G_N_ELEMENTS(samples); i++) {
        for (int step = 0; step < STEPS * STEPS; step++) {
            /* Cubes, since most functions have a small share. */
            double a = (double)(step % STEPS) / STEPS,
                   b = (double)(step - step % STEPS) / (STEPS * STEPS - 7);
            struct share before = {a * a * a, samples[i % G_N_ELEMENTS(samples)]};
            struct share after = {b * b * b, samples[i / G_N_ELEMENTS(samples)]};
            printf("%.17g %.17g %.0f %.0f %d\n", before.fraction, after.fraction, before.samples,
                   after.samples, change_exceeds_noise(before, after));
        }
    }
    return 0;
}
