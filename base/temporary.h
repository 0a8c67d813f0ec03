/* Unnamed temporary files, for data that must not grow in memory. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* $TMPDIR, /var/tmp or /tmp. */
const char *temporary_folder(void);

/* A descriptor of a file that is removed when we exit or are killed; or -1, with errno. */
int open_unnamed_file(const char *folder, mode_t mode);

/* Such a file, private and in the temporary folder; or -1. */
int open_temporary_file(GError **error);

/* Whether the file's disk can take that many more bytes, and keep a reserve for others. */
bool disk_has_room(int fd, size_t size);

/* Writes all the bytes at the file's position, and raises no SIGXFSZ. Returns 0 or an errno. */
int write_whole(int fd, const void *bytes, size_t size);

/* The same, but fails if the disk has no room. */
bool write_temporary_file(int fd, const void *bytes, size_t size, GError **error);

/* Whether a temporary file can be written. Call it before work that cannot be repeated. */
bool check_temporary_folder(GError **error);
