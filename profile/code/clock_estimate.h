/* Works out the time namespace's offset for a file that does not give it, once /proc cannot. */
#pragma once

#include "profile/code/recording_clock.h"
#include "profile/formats/code_reader.h"

struct clock_estimate {
    int64_t offset; /* or CLOCK_OFFSET_UNKNOWN */
    uint64_t error; /* either way, in nanoseconds */
};

/* `stamps` are as the file has them. `mapped_at` is the time of its mmap event, or 0. */
struct clock_estimate estimate_clock(const struct recording_clock *clock, int fd,
                                     const struct read_progress *stamps, uint64_t mapped_at);
