/* What all parts of one symbolizer share. */
#pragma once

#include "profile/symbolizer/keeper.h"
#include "profile/symbolizer/locations.h"
#include "profile/symbolizer/symbolizer.h"

struct session {
    struct symbolizer_options options; /* with its own strings */
    struct keeper keeper;
    struct locations *locations;
    GPtrArray *warnings;
};

void session_init(struct session *session, const struct symbolizer_options *options);
void session_clear(struct session *session);

void session_warn(struct session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Bounds on when an event happened, in microseconds since 1970, for comparing with file times. */
int64_t session_earliest(const struct session *session, uint64_t time);
int64_t session_latest(const struct session *session, uint64_t time);
