#include "perfmap/files/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "perfmap/files/leftover.h"
#include "perfmap/files/process.h"

#define LOG_FLAGS (O_RDWR | O_APPEND)

enum {
    SMALL_FILE = 16 << 10,
    SMALL_WRITE = 1 << 10,
    PARKING_DISTANCE = 1 << 30,
    LARGEST_RESERVE = 1 << 20,
    RESERVES_IN_DISK_LIMIT = 256
};

static uint64_t largest_reserve;

void pm_log_fit_disk_limit(uint64_t bytes) {
    largest_reserve = smaller(bytes / RESERVES_IN_DISK_LIMIT, LARGEST_RESERVE);
}

uint64_t pm_log_reserve(const struct log_file *log) {
    return smaller(log->size / 2, largest_reserve);
}

static int open_log(struct log_file *log, const char *path, int flags, struct stat *status) {
    *log = (struct log_file){.closed_inode = log->closed_inode, .closed_size = log->closed_size};
    int error = pm_file_open(&log->file, path, LOG_FLAGS | flags, 0600, status);
    if (!error)
        log->size = (uint64_t)status->st_size;
    return error;
}

/* For a file that we may not open. Another user's goes only if we are root. */
static bool remove_if_stale(const char *path) {
    struct leftover file;
    return pm_leftover_find(AT_FDCWD, path, &file) &&
           pm_process_started_after(file.status.st_mtim) && !pm_leftover_is_used(&file) &&
           unlink(path) == 0;
}

int pm_log_open(struct log_file *log, const char *path) {
    struct stat status;
    int error = open_log(log, path, O_CREAT, &status);
    if ((error == -EACCES || error == -EPERM) && remove_if_stale(path))
        error = open_log(log, path, O_CREAT, &status);
    if (error)
        return error;
    enum other_writer other = pm_process_other_writer(log->file.fd);
    bool closed_by_us = status.st_ino == log->closed_inode;
    /* With the same pid in another namespace, a living process may have the same file name. */
    if (other == WRITER_NONE && !closed_by_us && path_is_used(path))
        error = -EEXIST;
    if (other == WRITER_OVERWRITES)
        error = LOG_OVERWRITTEN;
    if (error) {
        pm_file_close(&log->file);
        return error;
    }
    if (status.st_size && other == WRITER_NONE && pm_process_started_after(status.st_mtim)) {
        pm_file_close(&log->file);
        return unlink(path) < 0 ? -errno : open_log(log, path, O_CREAT, &status);
    }
    if (closed_by_us && log->size == log->closed_size)
        log->own_bytes = log->size;
    return 0;
}

int pm_log_draft(struct log_file *log, const char *path, struct log_file *old) {
    *old = *log;
    *log = (struct log_file){0};
    return pm_file_draft(&log->file, path, LOG_FLAGS);
}

int pm_log_end_draft(struct log_file *log, struct log_file *old, int error) {
    error = pm_file_end_draft(&log->file, error);
    if (error) {
        pm_log_close(log);
        *log = *old;
        *old = (struct log_file){0};
    }
    return error;
}

int pm_log_map_marker(struct log_file *log) {
    pm_file_mark_used(&log->file);
    /* perf inject replays a jitdump once for each marker. */
    if (log->size != log->own_bytes && pm_process_maps_as_code(log->file.path))
        return 0;
    void *marker = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, log->file.fd, 0);
    if (marker == MAP_FAILED)
        return -errno;
    log->marker = marker;
    return 0;
}

void pm_log_close_fd(struct log_file *log) {
    if (log->marker)
        munmap(log->marker, 1);
    log->marker = NULL;
    pm_file_close_fd(&log->file);
}

void pm_log_close(struct log_file *log) {
    struct log_file closed = {.closed_inode = log->file.inode, .closed_size = log->own_bytes};
    pm_log_close_fd(log);
    pm_file_close(&log->file);
    *log = closed;
}

int pm_log_check(struct log_file *log) {
    struct stat status;
    log->parked_at = 0;
    int error = pm_file_check(&log->file, &status);
    if (error == -ENOENT || (!error && status.st_nlink == 0))
        return LOG_REMOVED;
    if (error)
        return error;
    uint8_t found[sizeof log->first_bytes];
    if ((uint64_t)status.st_size < log->size ||
        pread(log->file.fd, found, log->first_size, (off_t)log->first_offset) !=
            (ssize_t)log->first_size ||
        memcmp(found, log->first_bytes, log->first_size) != 0)
        return LOG_OVERWRITTEN;
    log->size = (uint64_t)status.st_size;
    return 0;
}

bool pm_log_is_shared(struct log_file *log) {
    return log->size != log->own_bytes || pm_process_other_writer(log->file.fd) != WRITER_NONE;
}

/*
 * FIONREAD gives a file's size less its descriptor's position. With the position parked far past
 * the end, at a place that differs for each file, that one call shows both that the descriptor is
 * still ours and that nobody else has written. fstat in its place makes a single publish about 45%
 * slower, and statx about 10%. pwrite appends without moving the position.
 */
static void park(struct log_file *log) {
    uint64_t scatter = (uint64_t)log->file.inode * 0x9e3779b97f4a7c15 >> 34;
    off_t position = (off_t)(log->size + PARKING_DISTANCE + scatter);
    if (lseek(log->file.fd, position, SEEK_SET) == position)
        log->parked_at = (uint64_t)position;
}

NEAR_SYSTEM_CALL bool is_unchanged(const struct log_file *log) {
    int unread = 0;
    return log->parked_at > log->size + PARKING_DISTANCE / 2 &&
           ioctl(log->file.fd, FIONREAD, &unread) == 0 &&
           unread == (int64_t)(log->size - log->parked_at);
}

/* Large writes are quicker into blocks that exist. Not under RLIMIT_FSIZE, where fallocate on
 * tmpfs raises SIGXFSZ. */
static void preallocate(struct log_file *log, size_t size) {
    uint64_t ahead = pm_log_reserve(log);
    if (size < SMALL_WRITE || log->size + size <= log->reserved || ahead < 4 * size ||
        file_size_limit() != RLIM_INFINITY || pm_file_check_space(&log->file, ahead) < 0)
        return;
    fallocate(log->file.fd, FALLOC_FL_KEEP_SIZE, (off_t)log->size, (off_t)ahead);
    log->reserved = log->size + ahead;
}

/* The full check, which costs more than the write, also finds a removal or a change in place. */
static int check_fully(struct log_file *log, uint64_t now_ns) {
    log->checked_ns = now_ns;
    int error = pm_log_check(log);
    if (!error && log->size >= SMALL_FILE && log->size == log->own_bytes && log->first_size)
        park(log);
    return error;
}

NEAR_SYSTEM_CALL int prepare(struct log_file *log, uint64_t now_ns) {
    return !log_check_is_due(log, now_ns) && is_unchanged(log) ? 0 : check_fully(log, now_ns);
}

int pm_log_prepare(struct log_file *log, uint64_t now_ns) {
    return prepare(log, now_ns);
}

static int write_part(const struct owned_file *file, struct iovec part, size_t *total) {
    while (part.iov_len) {
        ssize_t written = file_write(file, &part, 1, AT_THE_END);
        if (written == -EFAULT) {
            written = (ssize_t)smaller(part.iov_len, 4096 - (uintptr_t)part.iov_base % 4096);
            int error = pm_file_write_zeros(file, (size_t)written, AT_THE_END);
            if (error)
                return error;
        }
        if (written <= 0)
            return written ? (int)written : -EIO;
        *total += (size_t)written;
        part = (struct iovec){(uint8_t *)part.iov_base + written, part.iov_len - (size_t)written};
    }
    return 0;
}

/* Half a line would give a wrong name, so a failed write is truncated away if it is the last. */
static int finish_short_write(struct log_file *log, const struct iovec *parts, size_t count,
                              size_t written) {
    int error = 0;
    for (size_t i = 0, skip = written; i < count && !error; i++) {
        size_t done = smaller(skip, parts[i].iov_len);
        skip -= done;
        struct iovec rest = {(uint8_t *)parts[i].iov_base + done, parts[i].iov_len - done};
        error = write_part(&log->file, rest, &written);
    }
    if (error && written) {
        off_t position = lseek(log->file.fd, 0, SEEK_CUR);
        off_t end = lseek(log->file.fd, 0, SEEK_END);
        if ((end == position || end == (off_t)(log->size + written)) &&
            ftruncate(log->file.fd, end - (off_t)written) < 0)
            return -errno;
    }
    return error;
}

NEAR_SYSTEM_CALL int write_parts(struct log_file *log, const struct iovec *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    if (pm_file_check_space(&log->file, size) < 0)
        return -ENOSPC;
    if (log->parked_at)
        preallocate(log, size);
    ssize_t written =
        file_write(&log->file, parts, count, log->parked_at ? (off_t)log->size : AT_THE_END);
    if (written != (ssize_t)size) {
        int error = finish_short_write(log, parts, count, written < 0 ? 0 : (size_t)written);
        if (error)
            return error;
    } else if (!log->first_size) {
        log->first_offset = (uint64_t)lseek(log->file.fd, 0, SEEK_CUR) - size;
        log->first_size = smaller(parts->iov_len, sizeof log->first_bytes);
        memcpy(log->first_bytes, parts->iov_base, log->first_size);
    }
    log->size += size;
    log->own_bytes += size;
    return 0;
}

int pm_log_write(struct log_file *log, const struct buffer *bytes) {
    return write_parts(log, &(struct iovec){bytes->bytes, bytes->size}, 1);
}

int pm_log_append_parts(struct log_file *log, const struct iovec *parts, size_t count,
                        uint64_t now_ns) {
    return count ? prepare(log, now_ns) ?: write_parts(log, parts, count) : 0;
}

int pm_log_append(struct log_file *log, const struct buffer *bytes, uint64_t now_ns) {
    struct iovec part = {bytes->bytes, bytes->size};
    return bytes->failed ? -ENOMEM : pm_log_append_parts(log, &part, part.iov_len > 0, now_ns);
}

int pm_log_grow(struct log_file *log, uint64_t size) {
    uint64_t more = size - smaller(size, log->size);
    int error = pm_file_check_space(&log->file, more);
    if (error)
        return error;
    error = pm_file_write_zeros(&log->file, more, AT_THE_END);
    if (!error)
        log->own_bytes = log->size += more;
    return error;
}

/* Clears O_APPEND for a moment. Opening a second descriptor would fail in a host that is out of
 * them, or has changed its user. */
int pm_log_overwrite(struct log_file *log, const void *bytes, size_t size, uint64_t offset) {
    if (fcntl(log->file.fd, F_SETFL, O_NONBLOCK) < 0)
        return -errno;
    int error = pm_file_write_all(&log->file, bytes, size, (off_t)offset);
    fcntl(log->file.fd, F_SETFL, O_NONBLOCK | O_APPEND);
    /* The change must not be taken for another writer's. */
    for (size_t i = 0; i < size && !error; i++)
        if (offset + i - log->first_offset < log->first_size)
            log->first_bytes[offset + i - log->first_offset] = ((const uint8_t *)bytes)[i];
    return error;
}
