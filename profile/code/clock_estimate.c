#include "profile/code/clock_estimate.h"

#include <stdlib.h>

#include "base/file.h"
#include "profile/formats/jitdump_records.h"

/* The longest that we expect between a file's first stamp and its mapping. */
#define GAP_NS (NS_PER_SECOND / 10)
/* An estimate this close to a whole second is that second: most offsets are set so. */
#define ROUNDING_NS (NS_PER_SECOND / 200)
#define MONTH_US (INT64_C(30) * 24 * 3600 * G_USEC_PER_SEC)

/* Whether the stamps lie within the file's life, as far as that is known. */
static bool fits_unshifted(const struct recording_clock *clock, const struct file_times *file,
                           int64_t first, int64_t last, int64_t mapped_at) {
    if (mapped_at && first + GAP_NS < mapped_at)
        return false;
    if (!clock->realtime_lead)
        return true;
    bool is_copy = file->born > file->written;
    return recording_clock_latest(clock, (uint64_t)MAX(last - GAP_NS, 1)) <= file->written &&
           (mapped_at || is_copy ||
            recording_clock_latest(clock, (uint64_t)(first + GAP_NS)) >= file->born);
}

struct clock_estimate estimate_clock(const struct recording_clock *clock, int fd,
                                     const struct read_progress *stamps, uint64_t mapped_at) {
    struct file_times file;
    if (!jitdump_time_is_monotonic(stamps->first_time) ||
        !jitdump_time_is_monotonic(stamps->time) || mapped_at > INT64_MAX / 2 ||
        !file_times_at(fd, "", &file))
        return (struct clock_estimate){0};
    /* V8 and Python put microseconds since 1970 in the header, but load code right after it. */
    uint64_t written = (uint64_t)file.written + G_USEC_PER_SEC;
    bool is_date = written - stamps->header_time < MONTH_US;
    bool is_stamp = !is_date && stamps->header_time && stamps->header_time <= stamps->time;
    int64_t first = (int64_t)(is_stamp ? stamps->header_time : stamps->first_time);
    bool fits = fits_unshifted(clock, &file, first, (int64_t)stamps->time, (int64_t)mapped_at);
    if (!mapped_at || !(is_date || is_stamp))
        return (struct clock_estimate){.offset = fits ? 0 : CLOCK_OFFSET_UNKNOWN};

    int64_t offset = first - (int64_t)mapped_at;
    int64_t whole = (offset + (offset < 0 ? -NS_PER_SECOND : NS_PER_SECOND) / 2) / NS_PER_SECOND *
                    NS_PER_SECOND;
    if (llabs(offset) <= ROUNDING_NS || (fits && !whole))
        return (struct clock_estimate){0};
    /* The first stamp may just have come late. */
    if (fits)
        return (struct clock_estimate){.offset = CLOCK_OFFSET_UNKNOWN};
    return llabs(offset - whole) <= ROUNDING_NS ? (struct clock_estimate){.offset = whole}
                                                : (struct clock_estimate){offset, GAP_NS};
}
