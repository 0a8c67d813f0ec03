/* A descriptor that survives a host which closes it, reuses its number or limits file sizes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* All zero is closed: our descriptors stay clear of the standard three. */
struct owned_file {
    int fd;
    int flags;
    dev_t device;
    ino_t inode;
    char *path;
    uint64_t space_credit; /* how much it may grow before the free space is read again */
};

/* Refuses a symbolic link, another user's file, and a file with a second name or of a special
 * type. `status` may be NULL here and below. */
int pm_file_open(struct owned_file *file, const char *path, int flags, mode_t mode,
                 struct stat *status);
/* Makes a new file that is to become `path`, so that no reader meets it before it is whole. */
int pm_file_draft(struct owned_file *file, const char *path, int flags);
/* Moves a draft into place or, given an error, removes it. Returns the first error. */
int pm_file_end_draft(struct owned_file *file, int error);
/* Takes over a descriptor that has no path, also on failure. */
int pm_file_wrap(struct owned_file *file, int fd);
/* Makes sure that `fd` is still this file, opening it again if need be. */
int pm_file_check(struct owned_file *file, struct stat *status);
/* Closes the descriptor. The next check opens it again. */
void pm_file_close_fd(struct owned_file *file);
void pm_file_close(struct owned_file *file);

/* Marks the file as in use for as long as this descriptor, or a mapping made from it, lasts.
 * leftover.h has the test. */
void pm_file_mark_used(const struct owned_file *file);

/* For an empty file that will be mapped. Where a file system copies on write, a store could need
 * new space long after the first. */
void pm_file_disable_copy_on_write(const struct owned_file *file);

/* Call it before the file grows by `size`. Gives -ENOSPC if that would take the disk's last space,
 * which is left for the host's own writes. */
int pm_file_check_space(struct owned_file *file, uint64_t size);

/* RLIMIT_FSIZE, read once for each call into the library: the host may lower it at any time. */
uint64_t pm_file_size_limit(void);
void pm_file_forget_size_limit(void);

enum {
    AT_THE_END = -1
};
/* One writev or pwritev that raises no SIGXFSZ. Returns the count or a negative errno. */
ssize_t pm_file_write(const struct owned_file *file, const struct iovec *parts, size_t count,
                      off_t offset);
int pm_file_write_all(const struct owned_file *file, const void *bytes, size_t size, off_t offset);
int pm_file_write_zeros(const struct owned_file *file, size_t size, off_t offset);
