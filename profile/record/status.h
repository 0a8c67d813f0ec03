/* Tells how a recording of windows is going: to systemd, and in a text file for Prometheus. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "profile/push/pusher.h"

struct window_counts {
    uint64_t samples, lost, incomplete, unnamed;
    const char *write_failure; /* why the window is not on disk; or NULL */
    struct push_status push;
};

typedef struct status Status;

/* The windows' folder tells this recording's metrics from another's. `metrics_path` may be NULL.
 * Fails if that file cannot be written. */
struct status *status_new(const char *folder, const char *metrics_path, GError **error);
/* Says that sampling has begun. Until then systemd is told nothing. */
void status_ready(struct status *status);
/* Call it at each poll, for the watchdog. */
void status_alive(struct status *status);
void status_add_window(struct status *status, const struct window_counts *window);
void status_free(struct status *status);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Status, status_free)
