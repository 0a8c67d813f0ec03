/* sd-event sources. They fail only for lack of kernel memory, which ends the daemon. Free one with
 * sd_event_source_disable_unref, unless it lasts as long as the daemon. */
#pragma once

#include <systemd/sd-event.h>

sd_event_source *reader_new(sd_event *loop, int fd, sd_event_io_handler_t handler, void *context);

/* A timer is made stopped, and fires once for each start. */
sd_event_source *timer_new(sd_event *loop, sd_event_time_handler_t handler, void *context);
void timer_start(sd_event_source *timer, uint64_t delay_ns);
/* Starts it unless it is running. */
void timer_ensure(sd_event_source *timer, uint64_t delay_ns);
