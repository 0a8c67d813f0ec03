/* Room on disk for what must not grow in memory. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A descriptor of a private file that has no name, in $TMPDIR, /var/tmp or /tmp; or -1. */
int open_temporary_file(GError **error);

/* Writes all the bytes at the file's position. Fails sooner than fill the disk. */
bool write_temporary_file(int fd, const void *bytes, size_t size, GError **error);

/* Whether such a file can be written: for a caller that must not find out when it is too late. */
bool check_temporary_folder(GError **error);
