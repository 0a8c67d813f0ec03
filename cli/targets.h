/* The options that say what `record` samples in place of a command. */
#pragma once

#include "cli/command.h"
#include "profile/sampling/targets.h"

extern struct targets chosen_targets;

gboolean store_target(const char *option, const char *value, gpointer unused, GError **error);

/* clang-format off */
#define OPTIONS_TARGETS                                                                            \
    {"pid", 'p', 0, G_OPTION_ARG_CALLBACK, (gpointer)store_target,                                 \
     "Sample this process, with its threads and children; may be repeated", "PID"},                \
    {"cgroup", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, (gpointer)store_target,           \
     "Sample whatever runs in this cgroup, or below it", "PATH"},                                  \
    {"unit", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_target,                                  \
     "Sample this unit of systemd, whenever it runs", "NAME"},                                     \
    {"all", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, (gpointer)store_target,                \
     "Sample the whole machine", NULL}
/* clang-format on */

/* Whether the targets go with the other options. `published` may be NULL. */
enum exit_status check_targets(bool has_command, bool wall, char **published);
