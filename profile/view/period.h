/* What --from and --to say: seconds from a profile's start, or times of day. */
#pragma once

#include "profile/model/profile.h"

enum moment_kind {
    MOMENT_NONE,
    MOMENT_ELAPSED,     /* 90.5, since the start */
    MOMENT_TIME_OF_DAY, /* 14:05 or 14:05:30, since a local midnight */
    MOMENT_LOCAL_DATE,  /* 2027-01-01 14:05, since 1970 on the local clock */
    MOMENT_DATE,        /* 2027-01-01T14:05:00+01:00, since 1970 */
};

struct moment {
    enum moment_kind kind;
    uint64_t ns;
};

/* Zero is all of a profile. */
struct period {
    struct moment from, to;
    struct moment day; /* for a base: the start of the range that it is compared with */
};

bool parse_moment(const char *text, struct moment *moment);
/* "FROM-TO", with times of day or dates. */
bool parse_period(const char *text, struct period *period);

/* For a recording of that `span`, and with all in nanoseconds since 1970. A time of day in `from`
 * is the latest such before `now`, or in a recording that is long over, and not after `day`. In
 * `to`, it is the first after `from`. An end that the period leaves open is 0 or TIME_NEVER. */
bool resolve_period(struct period period, struct interval span, uint64_t now,
                    struct interval *resolved, GError **error);

/* The seconds that the local clock is ahead of UTC at that time. */
int64_t zone_offset(uint64_t time);

/* As "2027-01-01 14:05:00 to 14:10:00 CET", for g_free. */
char *interval_text(struct interval interval);
