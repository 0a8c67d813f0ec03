/* Safely opens and dates other processes' files, which may be of any type and in another root. */
#pragma once

#include <sys/stat.h>

#include "base/descriptors.h"
#include "base/process.h"

/* Those that return a descriptor return -1 with an error. */

int process_open_root(pid_t pid, GError **error);

/* An O_PATH descriptor, or -1 with errno. Links resolve inside `root`; with AT_FDCWD the path is
 * the caller's own. */
int open_in_root(int root, const char *path);
/* The same for a path as a running process means it, which may be relative. */
int process_open_path(pid_t pid, const char *path);
bool exists_in_root(int root, const char *path);

/* Opens a regular file for reading, and never a device or a pipe. `status` may be NULL. */
int open_regular_file(int root, const char *path, struct stat *status, GError **error);

/* For a file that may have been deleted while it was held; `fd` may be -1. The last close frees its
 * blocks, which can take a disk a tenth of a second, so another thread does that. */
void close_held_file(int fd);

/* File times, as microseconds since 1970. */
int64_t microseconds_of(int64_t seconds, int64_t nanoseconds);

struct file_times {
    int64_t born; /* 0 where the file system does not say */
    int64_t written;
};

/* As statx; with "" for the path, of the descriptor itself. */
bool file_times_at(int folder, const char *path, struct file_times *times);

/* Whether a file was last written before a time, such as a process's start. */
bool written_before(const struct stat *status, int64_t time);

/* False also if it cannot be read, or `fd` is -1. */
bool file_contains(int fd, const char *text);
