/* Reading a profile of any kind that `flame` and `--diff` take. */
#pragma once

#include "profile/model/profile.h"

/* "-" is standard input. `event` may be NULL. The title is the input's name unless it has one. */
struct profile *read_profile(const char *path, const char *event, GError **error);

/* Any folder but that of `perf record --threads`. */
bool is_folder_of_windows(const char *path);

/* Whether both paths lead to one file. */
bool is_same_file(const char *path, const char *other);
