/* The daemon's side of the helper's jobs. A few run at a time, and fewer for any one user. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/helper/messages.h"

struct job_handlers {
    /* Takes the descriptor, which may be -1. */
    void (*report)(const struct helper_report *report, int fd, void *context);
    /* Called once, and never from within jobs_add. */
    void (*ended)(bool succeeded, void *context);
    void *context;
};

struct jobs *jobs_new(sd_event *loop, int helper_socket);

/* `fd` is -1, or goes with the request and must stay open until the job has ended. */
void jobs_add(struct jobs *jobs, const struct helper_request *request, int fd,
              struct job_handlers handlers);
