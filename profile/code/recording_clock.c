#include "profile/code/recording_clock.h"

#include "base/clock.h"
#include "base/file.h"

struct recording_clock recording_clock_live(void) {
    /* Its first call reads /proc, which must not come between the readings of the two clocks. */
    clock_own_offsets();
    int64_t now = (int64_t)clock_now_ns();
    return (struct recording_clock){.live = true, .realtime_lead = g_get_real_time() * 1000 - now};
}

static int64_t by_lead(const struct recording_clock *clock, uint64_t time) {
    return (int64_t)(time / 1000) + clock->realtime_lead / 1000;
}

int64_t recording_clock_earliest(const struct recording_clock *clock, uint64_t time) {
    if (!time)
        return 0;
    return clock->live ? by_lead(clock, time) : microseconds_of(clock->began, 0);
}

int64_t recording_clock_latest(const struct recording_clock *clock, uint64_t time) {
    if (time && clock->realtime_lead)
        return by_lead(clock, time);
    return clock->ended ? microseconds_of(clock->ended, 0) : g_get_real_time();
}
