/* A recording's figures in Prometheus's text format, for node_exporter's textfile collector. */
#pragma once

#include "profile/record/status.h"

/* Zero, but for the folder, is a recording that has just begun. */
struct metrics {
    char *folder;
    uint64_t windows, unsaved_windows;
    uint64_t samples, lost, incomplete, unnamed;
    /* Of the last window. */
    double incomplete_share, unnamed_share;
    struct push_status push;
    int64_t saved_at; /* in seconds since 1970 */
};

static inline double share_of_samples(const struct window_counts *window, uint64_t count) {
    return window->samples ? (double)count / (double)window->samples : 0;
}

void metrics_add_window(struct metrics *metrics, const struct window_counts *window);

/* Adds this process's own cost, and replaces the file at once. */
bool metrics_write(const struct metrics *metrics, const char *path, GError **error);
