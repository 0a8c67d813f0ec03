/* A file that we append whole records to, perhaps beside another writer in this process. */
#pragma once

#include "perfmap/base/buffer.h"
#include "perfmap/files/owned_file.h"

/* Errors with a meaning of their own. */
#define LOG_OVERWRITTEN (-EBUSY)
#define LOG_REMOVED (-ESTALE)

#define LOG_CHECK_INTERVAL_NS UINT64_C(10000000)

struct log_file {
    struct owned_file file;
    uint64_t size;      /* as last seen */
    uint64_t own_bytes; /* how much of that we wrote */
    uint64_t checked_ns;
    uint64_t parked_at; /* the descriptor's position, or 0 if that follows the writes */
    uint64_t reserved;  /* disk space reaches this far, which may be past the end */
    void *marker;
    /* A copy of our first bytes. A writer that truncates, or does not append, changes them. */
    uint64_t first_offset;
    size_t first_size;
    uint8_t first_bytes[64];
    /* The file at our last close, so that on reopening our own lines are not taken for foreign. */
    ino_t closed_inode;
    uint64_t closed_size;
};

/* Keeps the disk space that logs reserve ahead a small part of this. */
void pm_log_fit_disk_limit(uint64_t bytes);
/* How much this one may reserve now. */
uint64_t pm_log_reserve(const struct log_file *log);

/* Opens or makes the file. One that was last written before this process started is replaced. */
int pm_log_open(struct log_file *log, const char *path);
/* Replacing a log, since truncation would kill readers that map it. The first call moves `log` to
 * `old`, and points it at a draft to be filled. The second renames the draft to `path` and leaves
 * `old` for the caller to close; given an error, it puts the old log back instead. */
int pm_log_draft(struct log_file *log, const char *path, struct log_file *old);
int pm_log_end_draft(struct log_file *log, struct log_file *old, int error);
/* Maps the first page as code, so that perf's events and /proc/PID/maps lead to the file. */
int pm_log_map_marker(struct log_file *log);
/* Closes the descriptor and unmaps the marker, but keeps the path. */
void pm_log_close_fd(struct log_file *log);
void pm_log_close(struct log_file *log);

static inline uint64_t log_disk_bytes(const struct log_file *log) {
    return larger(log->own_bytes, log->reserved);
}

static inline bool log_check_is_due(const struct log_file *log, uint64_t now_ns) {
    return now_ns - log->checked_ns >= LOG_CHECK_INTERVAL_NS;
}

/* Gives LOG_OVERWRITTEN or LOG_REMOVED if that has happened. */
int pm_log_check(struct log_file *log);
bool pm_log_is_shared(struct log_file *log);

/* Appends all or nothing. The first part is ours; a later one that is unreadable becomes zeros. */
int pm_log_append_parts(struct log_file *log, const struct iovec *parts, size_t count,
                        uint64_t now_ns);
int pm_log_append(struct log_file *log, const struct buffer *bytes, uint64_t now_ns);
/* The two halves of that, between which `size` says where the bytes will go. */
int pm_log_prepare(struct log_file *log, uint64_t now_ns);
int pm_log_write(struct log_file *log, const struct buffer *bytes);
/* Appends zeros up to `size`. The descriptor must have been checked. */
int pm_log_grow(struct log_file *log, uint64_t size);
/* Changes bytes in place. The descriptor must have been checked. */
int pm_log_overwrite(struct log_file *log, const void *bytes, size_t size, uint64_t offset);
