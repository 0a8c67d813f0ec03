/*
 * Whether a file is ours, old enough and unused: the test that the start-up sweep, the disk limit
 * and `stubscope clean` share. It needs libc alone, and is part of the target perfmap_formats.
 */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "perfmap/files/file_name.h"

struct leftover {
    int folder; /* a descriptor, or AT_FDCWD */
    const char *path;
    struct file_name name; /* FILE_OTHER unless both the name and the file's type match */
    struct stat status;
};

/* Follows no symbolic link in the last part of `path`, which must outlive `out`. False if the
 * path is neither a regular file nor a folder, or is another user's and the caller is not root. */
bool pm_leftover_find(int folder, const char *path, struct leftover *out);

/* A descriptor for reading, or -1 if the path no longer leads to the regular file that was found.
 */
int pm_leftover_open(const struct leftover *file);

/* A file is in use while it is locked. One that cannot be opened counts as in use. */
bool pm_leftover_is_used(const struct leftover *file);

static inline bool path_is_used(const char *path) {
    struct leftover file;
    return pm_leftover_find(AT_FDCWD, path, &file) && pm_leftover_is_used(&file);
}

/* Times are nanoseconds since 1970. */
static inline bool leftover_is_old(const struct leftover *file, int64_t cutoff_ns) {
    const struct timespec *written = &file->status.st_mtim;
    return (__int128)written->tv_sec * 1000000000 + written->tv_nsec <= cutoff_ns;
}

static inline bool leftover_can_go(const struct leftover *file, int64_t cutoff_ns) {
    return file->name.kind != FILE_OTHER && leftover_is_old(file, cutoff_ns) &&
           !pm_leftover_is_used(file);
}

static inline uint64_t leftover_bytes(const struct leftover *file) {
    return (uint64_t)file->status.st_blocks * 512;
}
