/* A message's fields may come in any order, so each goes to the compressor as soon as it is known.
 * None refers to a later one, so a file that was cut short can still be read. */
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "profile/formats/pprof/wire.h"

struct encoder {
    FILE *out;
    z_stream gzip;
    GString *profile;    /* encoded, not yet compressed */
    GString *message;    /* a field of the profile, being built */
    GString *inner;      /* a field of that */
    GHashTable *strings; /* their indexes */
    uint64_t functions;  /* how many are written */
    uint64_t locations;
};

void encoder_begin(struct encoder *encoder, FILE *out);
void encoder_finish(struct encoder *encoder);

/* Its index in the string table. NULL is "", which is 0. */
uint64_t encoder_string(struct encoder *encoder, const char *text);

/* These add to the message. */
void put_number(struct encoder *encoder, enum pprof_field field, uint64_t value);
void put_text(struct encoder *encoder, enum pprof_field field, const char *text);
void end_inner(struct encoder *encoder, enum pprof_field field);
/* To a sample; nothing without a text or a number. */
void put_label(struct encoder *encoder, const char *key, const char *text, pid_t number);

void end_message(struct encoder *encoder, enum pprof_field field);

/* A whole message. */
void put_value_type(struct encoder *encoder, enum pprof_field field, const char *type,
                    const char *unit);
