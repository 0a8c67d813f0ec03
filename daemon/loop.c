#include "daemon/loop.h"

#include <stdlib.h>

#include "base/notice.h"

#define NS_PER_USEC 1000
#define TIMER_SLACK_USEC 1

static void check(int result) {
    if (result >= 0)
        return;
    notice("cannot add to the event loop: %s", g_strerror(-result));
    exit(EXIT_FAILURE);
}

sd_event_source *reader_new(sd_event *loop, int fd, sd_event_io_handler_t handler, void *context) {
    sd_event_source *source;
    check(sd_event_add_io(loop, &source, fd, EPOLLIN, handler, context));
    return source;
}

sd_event_source *timer_new(sd_event *loop, sd_event_time_handler_t handler, void *context) {
    sd_event_source *timer;
    check(sd_event_add_time(loop, &timer, CLOCK_MONOTONIC, UINT64_MAX, TIMER_SLACK_USEC, handler,
                            context));
    sd_event_source_set_enabled(timer, SD_EVENT_OFF);
    return timer;
}

void timer_start(sd_event_source *timer, uint64_t delay_ns) {
    sd_event_source_set_time_relative(timer, (delay_ns + NS_PER_USEC - 1) / NS_PER_USEC);
    sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

void timer_ensure(sd_event_source *timer, uint64_t delay_ns) {
    if (!sd_event_source_get_enabled(timer, NULL))
        timer_start(timer, delay_ns);
}
