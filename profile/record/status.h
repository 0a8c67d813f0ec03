/* Tells how a recording of windows is going: to systemd, and in a text file for Prometheus. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "profile/push/pusher.h"

struct status_options {
    const char *folder;  /* of the windows, which tells this recording's metrics from another's */
    const char *metrics; /* --metrics: the text file; or NULL */
    bool runs_command;   /* then systemd's socket is the command's to use */
};

struct window_counts {
    uint64_t samples, lost, incomplete, unnamed;
    const char *write_failure; /* why the window is not on disk; or NULL */
    struct push_status push;
};

typedef struct status Status;

/* Call it once sampling has begun. NULL if the text file cannot be written. */
struct status *status_start(struct status_options options, GError **error);
/* Call it at each poll, for the watchdog. */
void status_alive(struct status *status);
void status_add_window(struct status *status, const struct window_counts *window);
void status_free(struct status *status);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Status, status_free)
