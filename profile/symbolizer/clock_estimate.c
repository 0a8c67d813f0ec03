#include "profile/symbolizer/clock_estimate.h"

#include <fcntl.h>
#include <stdlib.h>

#include "profile/published/jitdump_records.h"
#include "profile/published/process_files.h"

#define SECOND_NS INT64_C(1000000000)
/* The longest that we expect between a file's first stamp and its mapping. */
#define GAP_NS (SECOND_NS / 10)
/* An estimate this close to a whole second is that second: most offsets are set so. */
#define ROUNDING_NS (SECOND_NS / 200)
#define MONTH_US (INT64_C(30) * 24 * 3600 * G_USEC_PER_SEC)

static int64_t microseconds_at(struct statx_timestamp time) {
    return microseconds_of(&(struct timespec){time.tv_sec, time.tv_nsec});
}

/* Whether the stamps lie within the file's life, as far as that is known. */
static bool fits_unshifted(const struct session *session, const struct statx *file, int64_t first,
                           int64_t last, int64_t mapped_at) {
    if (mapped_at && first + GAP_NS < mapped_at)
        return false;
    if (!session->options.realtime_lead)
        return true;
    int64_t written = microseconds_at(file->stx_mtime);
    int64_t born = file->stx_mask & STATX_BTIME ? microseconds_at(file->stx_btime) : 0;
    bool is_copy = born > written;
    return session_latest(session, (uint64_t)MAX(last - GAP_NS, 1)) <= written &&
           (mapped_at || is_copy || session_latest(session, (uint64_t)(first + GAP_NS)) >= born);
}

struct clock_estimate estimate_clock(const struct session *session, int fd,
                                     const struct read_progress *stamps, uint64_t mapped_at) {
    struct statx file;
    if (!jitdump_time_is_monotonic(stamps->first_time) ||
        !jitdump_time_is_monotonic(stamps->time) || mapped_at > INT64_MAX ||
        statx(fd, "", AT_EMPTY_PATH, STATX_MTIME | STATX_BTIME, &file) < 0)
        return (struct clock_estimate){0};
    /* V8 and Python put microseconds since 1970 in the header, but load code right after it. */
    uint64_t written = (uint64_t)microseconds_at(file.stx_mtime) + G_USEC_PER_SEC;
    bool is_date = written - stamps->header_time < MONTH_US;
    bool is_stamp = !is_date && stamps->header_time && stamps->header_time <= stamps->time;
    int64_t first = (int64_t)(is_stamp ? stamps->header_time : stamps->first_time);
    bool fits = fits_unshifted(session, &file, first, (int64_t)stamps->time, (int64_t)mapped_at);
    if (!mapped_at || !(is_date || is_stamp))
        return (struct clock_estimate){.offset = fits ? 0 : CLOCK_OFFSET_UNKNOWN};

    int64_t offset = first - (int64_t)mapped_at;
    int64_t whole = (offset + (offset < 0 ? -SECOND_NS : SECOND_NS) / 2) / SECOND_NS * SECOND_NS;
    if (llabs(offset) <= ROUNDING_NS || (fits && !whole))
        return (struct clock_estimate){0};
    /* The first stamp may just have come late. */
    if (fits)
        return (struct clock_estimate){.offset = CLOCK_OFFSET_UNKNOWN};
    return llabs(offset - whole) <= ROUNDING_NS ? (struct clock_estimate){.offset = whole}
                                                : (struct clock_estimate){offset, GAP_NS};
}
