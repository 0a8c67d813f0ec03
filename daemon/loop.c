#include "daemon/loop.h"

#include <glib.h>
#include <stdlib.h>

#include "daemon/log.h"

#define TIMER_SLACK_USEC 1

static void check(int result) {
    if (result >= 0)
        return;
    log_line("cannot add to the event loop: %s", g_strerror(-result));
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

void timer_start(sd_event_source *timer, uint64_t microseconds) {
    sd_event_source_set_time(timer, (uint64_t)g_get_monotonic_time() + microseconds);
    sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

bool timer_is_running(sd_event_source *timer) {
    return sd_event_source_get_enabled(timer, NULL) > 0;
}
