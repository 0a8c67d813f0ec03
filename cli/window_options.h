/* The options of `record --every`. */
#pragma once

#include "cli/command.h"
#include "cli/push_options.h"
#include "profile/record/windowing.h"

extern struct window_options window_options;

gboolean store_window_option(const char *option, const char *value, gpointer unused,
                             GError **error);

/* clang-format off */
#define OPTIONS_WINDOWS                                                                      \
    {"every", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_window_option,                    \
     "Write a .pb.gz for each window of this length into the folder of -o, at 19 Hz",        \
     "SECONDS"},                                                                             \
    {"keep", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_window_option,                     \
     "Remove windows that are older, such as 90s, 30m, 12h or 7d (3d)", "AGE"},              \
    {"max-size", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_window_option,                 \
     "Remove the oldest windows when they take more, such as 200M (1G)", "SIZE"},            \
    {"metrics", 0, 0, G_OPTION_ARG_FILENAME, &window_options.metrics,                        \
     "Keep figures for Prometheus in this text file", "FILE"}
/* clang-format on */

/* Checks them against the report's options, and fills in the folder and the defaults. */
enum exit_status prepare_windows(void);
