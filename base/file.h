/* Opening the files of other processes, which may be anything and may lie in another root. */
#pragma once

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/process.h"
#include "perfmap/files/file_name.h"

/* Those that return a descriptor return -1 with an error. */

int process_open_root(pid_t pid, GError **error);

/* An O_PATH descriptor, or -1 with errno. Links resolve inside `root`; with AT_FDCWD the path is
 * the caller's own. */
int open_in_root(int root, const char *path);
bool exists_in_root(int root, const char *path);

/* Opens a regular file for reading, and never a device or a pipe. `status` may be NULL. */
int open_regular_file(int root, const char *path, struct stat *status, GError **error);

/* Opens the very file behind a mapping, even a deleted one where the process still holds it. */
int process_open_mapped(pid_t pid, const struct process_mapping *mapping, GError **error);

void close_if_open(int fd);

/* To the hard limit. Returns the old one. */
struct rlimit raise_descriptor_limit(void);

enum hold_priority {
    HOLD_IF_ROOMY,    /* while half of the descriptors that we may have are free */
    HOLD_IF_POSSIBLE, /* while a quarter are */
};

/* Whether a descriptor may stay open for long. The kernel gives out the lowest free number. */
bool may_hold_descriptor(int fd, enum hold_priority priority);
/* Returns the descriptor if so; otherwise closes it and returns -1. */
int hold_descriptor(int fd, enum hold_priority priority);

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

/* Each returns a path for g_free. */
char *file_path(const char *folder, struct file_name name);
/* The path that a mapped file keeps: without " (deleted)", or the suffix of one of our drafts. */
char *lasting_path(const char *mapped);
/* Where libperfmap writes for this user: `chosen`, or else STUBSCOPE_DIR, or else the default. */
char *published_folder(const char *chosen, bool *is_default);
