/* A descriptor that survives a host which closes it, reuses its number or limits file sizes. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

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
 * new space long after the first. True on such a one. */
bool pm_file_disable_copy_on_write(const struct owned_file *file);

/* Call it before the file grows by `size`. Gives -ENOSPC if that would take the disk's last space,
 * which is left for the host's own writes. */
int pm_file_check_space(struct owned_file *file, uint64_t size);

/* For what every write passes through. Where the kernel guards against speculation, each return
 * after a system call is mispredicted, so a level of calls costs as much as formatting a line. */
#define NEAR_SYSTEM_CALL static inline __attribute__((always_inline))

extern struct size_limit {
    bool known;
    struct rlimit value;
} pm_size_limit;

/* RLIMIT_FSIZE, read once for each call into the library: the host may lower it at any time. */
NEAR_SYSTEM_CALL uint64_t file_size_limit(void) {
    /* libc would use prlimit, which takes twice as long. */
    if (!pm_size_limit.known && syscall(SYS_getrlimit, RLIMIT_FSIZE, &pm_size_limit.value) < 0 &&
        getrlimit(RLIMIT_FSIZE, &pm_size_limit.value) < 0)
        pm_size_limit.value.rlim_cur = RLIM_INFINITY - 1;
    pm_size_limit.known = true;
    return pm_size_limit.value.rlim_cur;
}

static inline void file_forget_size_limit(void) {
    pm_size_limit.known = false;
}

enum {
    AT_THE_END = -1
};

/* Raw system calls, because sanitizers' wrappers would read parts that may be unreadable. */
NEAR_SYSTEM_CALL ssize_t write_once(int fd, const struct iovec *parts, size_t count, off_t offset) {
    ssize_t written;
    do {
        if (offset != AT_THE_END && count == 1)
            written = syscall(SYS_pwrite64, fd, parts->iov_base, parts->iov_len, offset);
        else if (offset != AT_THE_END)
            written = syscall(SYS_pwritev, fd, parts, count, offset, 0);
        else if (count == 1)
            written = syscall(SYS_write, fd, parts->iov_base, parts->iov_len);
        else
            written = syscall(SYS_writev, fd, parts, count);
    } while (written < 0 && errno == EINTR);
    return written < 0 ? -errno : written;
}

ssize_t pm_file_write_limited(int fd, const struct iovec *parts, size_t count, off_t offset);

/* One writev or pwritev that raises no SIGXFSZ. Returns the count or a negative errno. */
NEAR_SYSTEM_CALL ssize_t file_write(const struct owned_file *file, const struct iovec *parts,
                                    size_t count, off_t offset) {
    return file_size_limit() == RLIM_INFINITY
               ? write_once(file->fd, parts, count, offset)
               : pm_file_write_limited(file->fd, parts, count, offset);
}

int pm_file_write_all(const struct owned_file *file, const void *bytes, size_t size, off_t offset);
int pm_file_write_zeros(const struct owned_file *file, size_t size, off_t offset);
