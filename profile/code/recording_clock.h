/* What is known of a recording's clock, which decides what its samples can be compared with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum sample_clock {
    SAMPLE_CLOCK_MONOTONIC, /* that of base/clock.h */
    SAMPLE_CLOCK_OTHER,     /* orders events and samples, but not published code */
    SAMPLE_CLOCK_NONE,      /* samples carry no time */
};

struct recording_clock {
    enum sample_clock kind;
    bool live; /* events arrive as they happen, and not from a file */
    /* Nanoseconds that, added to an event's time, give its time since 1970 or a later one; or 0. */
    int64_t realtime_lead;
    /* For a saved recording: when it began and ended, in seconds since 1970, or 0 if unknown. */
    int64_t began;
    int64_t ended;
    uint64_t last_sample; /* its time, on the events' clock */
    int64_t saved_by;     /* microseconds since 1970 */
};

struct recording_clock recording_clock_live(void);

/* Bounds on when an event happened, in microseconds since 1970, for comparing with file times. */
int64_t recording_clock_earliest(const struct recording_clock *clock, uint64_t time);
int64_t recording_clock_latest(const struct recording_clock *clock, uint64_t time);
