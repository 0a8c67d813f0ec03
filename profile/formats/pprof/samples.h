/* Adds a file's samples to the profile. */
#pragma once

#include "profile/formats/pprof/tables.h"

#define NO_COLUMN G_MAXUINT

/* How a sample's values make its weight. */
struct pprof_columns {
    guint total;
    guint weight;
    guint count;   /* how many samples it sums, or NO_COLUMN */
    double factor; /* these two bring it to the profile's unit */
    double divisor;
    double part_factor; /* likewise for the parts of our own samples */
    bool of_base;       /* read only a comparison's base, whose values are negative */
};

/* `start` is the file's, on the profile's clock. Sets `has_base` in the tables. */
bool pprof_add_samples(struct pprof_tables *tables, const struct pprof_columns *columns,
                       uint64_t start, const char *name, GError **error);
