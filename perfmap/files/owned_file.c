#include "perfmap/files/owned_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <stubscope/journal.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "perfmap/base/buffer.h"
#include "perfmap/files/disk_reserve.h"

/* O_NONBLOCK, so that a FIFO in a file's place cannot stall the host. */
#define SAFE_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

struct size_limit pm_size_limit;

/* A host that has closed its standard output must not print into our file. */
static int move_above_stderr(int fd) {
    if (fd < 0)
        return -errno;
    if (fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int error = -errno;
    close(fd);
    return moved < 0 ? error : moved;
}

static bool is_open_on(const struct owned_file *file, int fd, struct stat *status) {
    return fd > 0 && fstat(fd, status) == 0 && status->st_ino == file->inode &&
           status->st_dev == file->device;
}

static int adopt_fd(struct owned_file *file, int opened, struct stat *status) {
    int fd = move_above_stderr(opened);
    if (fd < 0)
        return fd;
    if (fstat(fd, status) < 0) {
        close(fd);
        return -EIO;
    }
    *file = (struct owned_file){.fd = fd, .device = status->st_dev, .inode = status->st_ino};
    return 0;
}

int pm_file_wrap(struct owned_file *file, int fd) {
    struct stat status;
    return adopt_fd(file, fd, &status);
}

int pm_file_open(struct owned_file *file, const char *path, int flags, mode_t mode,
                 struct stat *status) {
    struct stat unwanted = {0};
    status = status ? status : &unwanted;
    int error = adopt_fd(file, open(path, flags | SAFE_FLAGS, mode), status);
    if (error)
        return error;
    file->flags = flags & ~(O_CREAT | O_EXCL);
    file->path = strdup(path);
    bool is_plain = S_ISREG(status->st_mode) && status->st_nlink == 1;
    if (!file->path)
        error = -ENOMEM;
    else if (!(flags & (O_DIRECTORY | O_EXCL)) && (!is_plain || status->st_uid != geteuid()))
        error = -EPERM;
    /* The host's umask must not shut us out when we open it again. */
    else if ((status->st_mode & mode) != mode)
        fchmod(file->fd, mode);
    if (error)
        pm_file_close(file);
    return error;
}

int pm_file_draft(struct owned_file *file, const char *path, int flags) {
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s" PERFMAP_DRAFT_SUFFIX, path) >= (int)sizeof draft)
        return -ENAMETOOLONG;
    unlink(draft);
    return pm_file_open(file, draft, flags | O_CREAT | O_EXCL, 0600, NULL);
}

int pm_file_end_draft(struct owned_file *file, int error) {
    if (!file->path)
        return error;
    char final[PATH_MAX];
    size_t length = strlen(file->path) - strlen(PERFMAP_DRAFT_SUFFIX);
    snprintf(final, sizeof final, "%.*s", (int)length, file->path);
    if (!error && rename(file->path, final) < 0)
        error = -errno;
    if (error)
        unlink(file->path);
    file->path[length] = '\0';
    return error;
}

int pm_file_check(struct owned_file *file, struct stat *status) {
    struct stat unwanted;
    status = status ? status : &unwanted;
    if (is_open_on(file, file->fd, status))
        return 0;
    file->fd = 0;
    int fd = file->path ? move_above_stderr(open(file->path, file->flags | SAFE_FLAGS)) : -EBADF;
    if (fd < 0)
        return fd;
    if (!is_open_on(file, fd, status)) {
        close(fd);
        return -ENOENT;
    }
    file->fd = fd;
    return 0;
}

void pm_file_close_fd(struct owned_file *file) {
    struct stat status;
    if (is_open_on(file, file->fd, &status))
        close(file->fd);
    file->fd = 0;
}

void pm_file_close(struct owned_file *file) {
    pm_file_close_fd(file);
    free(file->path);
    *file = (struct owned_file){0};
}

void pm_file_mark_used(const struct owned_file *file) {
    flock(file->fd, LOCK_SH | LOCK_NB);
}

bool pm_file_disable_copy_on_write(const struct owned_file *file) {
    int flags = 0;
    if (ioctl(file->fd, FS_IOC_GETFLAGS, &flags) == 0)
        ioctl(file->fd, FS_IOC_SETFLAGS, &(int){flags | FS_NOCOW_FL});
    return ioctl(file->fd, FS_IOC_GETFLAGS, &flags) == 0 && flags & FS_NOCOW_FL;
}

int pm_file_check_space(struct owned_file *file, uint64_t size) {
    enum {
        CREDITS_IN_RESERVE = 256
    };
    if (size <= file->space_credit) {
        file->space_credit -= size;
        return 0;
    }
    uint64_t reserve;
    if (!disk_keeps_reserve(file->fd, size, &reserve))
        return -ENOSPC;
    file->space_credit = reserve / CREDITS_IN_RESERVE;
    return 0;
}

ssize_t pm_file_write_limited(int fd, const struct iovec *parts, size_t count, off_t offset) {
    sigset_t too_large, blocked, pending;
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &too_large, &blocked);
    sigpending(&pending);
    ssize_t written = write_once(fd, parts, count, offset);
    if (written == -EFBIG && !sigismember(&pending, SIGXFSZ))
        sigtimedwait(&too_large, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    return written;
}

int pm_file_write_all(const struct owned_file *file, const void *bytes, size_t size, off_t offset) {
    for (size_t done = 0; done < size;) {
        struct iovec rest = {(uint8_t *)bytes + done, size - done};
        ssize_t written =
            file_write(file, &rest, 1, offset == AT_THE_END ? offset : offset + (off_t)done);
        if (written <= 0)
            return written ? (int)written : -EIO;
        done += (size_t)written;
    }
    return 0;
}

int pm_file_write_zeros(const struct owned_file *file, size_t size, off_t offset) {
    static uint8_t zeros[256 << 10];
    int error = 0;
    for (size_t done = 0; done < size && !error; done += sizeof zeros)
        error = pm_file_write_all(file, zeros, smaller(size - done, sizeof zeros),
                                  offset == AT_THE_END ? offset : offset + (off_t)done);
    return error;
}
