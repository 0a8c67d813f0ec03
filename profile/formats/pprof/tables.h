/* A file's tables, and what of them has been added to the profile. An entry is added when a sample
 * first needs it. */
#pragma once

#include "profile/formats/pprof/wire.h"
#include "profile/model/profile.h"

struct pprof_tables {
    struct profile *profile;
    struct wire fields;  /* the file, as far as its fields are whole */
    struct wire own;     /* its PROFILE_RECORDING; `at` is NULL in another tool's file */
    uint64_t time_shift; /* from its clock to the profile's */
    bool is_damaged;     /* something referred to what it lacks, and got a placeholder */
    bool is_cut;         /* the file goes on after `fields` */
    bool has_base;       /* it is a comparison */

    GByteArray *others; /* the fields that are in none of these */
    GArray *samples;    /* of struct wire */
    GArray *strings;
    GArray *mappings;
    GArray *functions;
    GArray *locations;
    GArray *versions;
};

/* Does not yet touch the profile, so any thread may call it. */
struct pprof_tables pprof_tables_new(struct wire file, struct profile *profile);
void pprof_tables_clear(struct pprof_tables *tables);

static inline struct wire pprof_other_fields(const struct pprof_tables *tables) {
    return (struct wire){tables->others->data, tables->others->data + tables->others->len};
}

/* Printable, and from profile_add_string. NULL for the empty string. */
const char *pprof_string(struct pprof_tables *tables, uint64_t index);
const char *pprof_text(struct pprof_tables *tables, struct wire message, enum pprof_field field);

/* A number that must be below `count`, as of an enum. */
unsigned pprof_choice(struct pprof_tables *tables, struct wire message, enum pprof_field field,
                      unsigned count);

/* Before any other location. It adds theirs, since a listing needs those without samples too. */
void pprof_add_versions(struct pprof_tables *tables);
location_id pprof_location(struct pprof_tables *tables, uint64_t id);
