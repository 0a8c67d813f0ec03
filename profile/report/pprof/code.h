/* Writes a profile's functions and locations when they are first needed, and its versions. */
#pragma once

#include "profile/model/profile.h"
#include "profile/report/pprof/encoder.h"

/* To pprof the file belongs to the function, and to us to the frame. */
struct written_function {
    uint64_t id;
    const char *file;
};

/* Ids in the file, by those in the profile; 0 until written. */
struct written_code {
    struct encoder *encoder;
    const struct profile *profile;
    struct written_function *functions;
    uint64_t *locations;
    bool has_versions;
    struct source_search *sources;
    GHashTable *digests; /* by file */
};

struct written_code written_code_new(struct encoder *encoder, const struct profile *profile);
void written_code_clear(struct written_code *code);

/* Each of these writes whole messages, so none may be begun. */
void put_mappings(struct encoder *encoder);
void put_versions(struct written_code *code);
uint64_t put_location(struct written_code *code, location_id id);

/* Begins a sample with its locations. Returns the stack of its root alone. */
stack_id put_stack(struct written_code *code, stack_id stack);
