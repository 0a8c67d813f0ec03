/* Reads bytes as pprof, selects a part, and writes every report. */
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/pprof/thinning.h"
#include "profile/view/names.h"
#include "profile/view/select.h"
#include "tests/text/fuzz_format.h"

/* A few bytes may stand for millions. */
#define MOST_SAMPLES_WRITTEN 10000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(Profile) profile = profile_new();
    struct selection units = {.units = (char *[]){(char *)"*a*", NULL}};
    struct thinning thinning = {2, {0, TIME_NEVER}, may_select, &units};
    bool is_read = pprof_add(bytes, "input", NULL, size % 5 ? NULL : &thinning, profile, NULL);
    if (!is_pprof(data, size) || !is_read || profile->samples->len > MOST_SAMPLES_WRITTEN ||
        (profile->base && profile->base->samples->len > MOST_SAMPLES_WRITTEN))
        return 0;
    struct selection selection = {.period.from = {MOMENT_ELAPSED, 1000000},
                                  .threads = (char *[]){(char *)"*a*", NULL}};
    if (size % 2)
        select_samples(profile, &selection, "input", NULL);
    name_functions(profile, profile->base, (struct naming){.lines = size % 3 == 0});
    write_every_report(profile, profile->base);
    return 0;
}
