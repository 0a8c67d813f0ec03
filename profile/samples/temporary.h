/* Room on disk for what must not grow in memory. */
#pragma once

#include <glib.h>

/* A descriptor of a private file that has no name, in $TMPDIR, /var/tmp or /tmp; or -1. */
int open_temporary_file(GError **error);

/* Writes all the bytes at the file's position. */
gboolean write_temporary_file(int fd, const void *bytes, size_t size, GError **error);
