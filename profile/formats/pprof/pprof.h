/* Reads pprof's profile.proto: ours with all that it holds, and other tools'. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"

struct pprof_tables;
struct thinning;

/* The format has no magic number, so give it a few hundred bytes of the unpacked file. */
bool is_pprof(const void *head, size_t size);

/* Adds the unpacked file to the profile, which may hold others of the same unit: its times are
 * those since 1970, where the file has a date. `event` picks a type of sample, and may be NULL. */
bool pprof_read(FILE *stream, const char *name, const char *event, struct profile *profile,
                GError **error);

/* The same from memory. `thinning` may be NULL. */
bool pprof_add(GBytes *bytes, const char *name, const char *event, const struct thinning *thinning,
               struct profile *profile, GError **error);

/* The same for a file whose tables have been found already. */
bool pprof_add_tables(struct pprof_tables *tables, const char *name, const char *event,
                      const struct thinning *thinning, GError **error);
