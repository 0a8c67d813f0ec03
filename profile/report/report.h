/* Writing a profile as a report, in the format that the file's ending names. */
#pragma once

#include "profile/model/profile.h"

/* The path that means folded stacks on standard output. */
#define REPORT_STANDARD_OUTPUT "-"

/* Whether it is that, or has a report's ending. */
bool is_report_path(const char *path);

/* Whether the report is a page or a picture, in which no single sample can be seen. */
bool is_drawn_report(const char *path);

/* Call before long work. ERROR_UNSUPPORTED means a wrong ending, which is wrong usage;
 * ERROR_SYSTEM, that the file cannot be written. Leaves nothing behind. */
bool report_check_path(const char *path, GError **error);

/* With a `base`, the report compares the two. The file appears whole or not at all, and an older
 * one survives a failure. */
bool report_write(const struct profile *profile, const struct profile *base, const char *path,
                  GError **error);

/* For a profile that cannot be made again, after `path` has failed: writes it under the same name
 * wherever there is room. Returns that path, for g_free, or NULL. */
char *report_write_elsewhere(const struct profile *profile, const struct profile *base,
                             const char *path);
