/* sd-event sources. They fail only for want of kernel memory, which ends the daemon as it does in
 * g_malloc. Free them with sd_event_source_disable_unref. */
#pragma once

#include <stdbool.h>
#include <systemd/sd-event.h>

sd_event_source *reader_new(sd_event *loop, int fd, sd_event_io_handler_t handler, void *context);

/* A timer is made stopped, and fires once for each start. */
sd_event_source *timer_new(sd_event *loop, sd_event_time_handler_t handler, void *context);
void timer_start(sd_event_source *timer, uint64_t microseconds);
bool timer_is_running(sd_event_source *timer);
