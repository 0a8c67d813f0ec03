/* Reads what `perf record` wrote, in its file or pipe form, into a profile. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"

/* `fd` is a regular file, and `name` is for messages. `event` picks the samples; NULL takes the
 * first event that has some, on every kind of core. Sets the profile's info. Damage after which
 * some samples can be read is a note; with none it is an error. */
bool perf_data_read(int fd, const char *name, const char *event, struct profile *profile,
                    GError **error);

/* The same for a stream whose first `head_size` bytes the caller has already taken. */
bool perf_data_read_stream(const void *head, size_t head_size, FILE *rest, const char *name,
                           const char *event, struct profile *profile, GError **error);
