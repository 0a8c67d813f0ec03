#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <string.h>
#include <stubscope/journal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

/* File times come from a clock that lags by up to one timer tick. */
#define FILE_TIME_LAG_US 10000

static int fail_to_open(const char *path, const char *reason, GError **error) {
    fail_with(error, ERROR_SYSTEM, "cannot open %s: %s", path, reason);
    return -1;
}

int process_open_root(pid_t pid, GError **error) {
    g_autofree char *path = process_path(process_live_thread(pid), "root");
    int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root >= 0 ? root : fail_to_open(path, g_strerror(errno), error);
}

int open_in_root(int root, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return root == AT_FDCWD ? open(path, O_PATH | O_CLOEXEC)
                            : (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

bool exists_in_root(int root, const char *path) {
    int handle = open_in_root(root, path);
    close_if_open(handle);
    return handle >= 0;
}

int open_regular_file(int root, const char *path, struct stat *status, GError **error) {
    struct stat own_status;
    status = status ?: &own_status;
    /* Merely opening a device can act on it, so look at the file before opening it for real. */
    int handle = open_in_root(root, path);
    if (handle < 0)
        return fail_to_open(path, g_strerror(errno), error);
    bool regular = fstat(handle, status) == 0 && S_ISREG(status->st_mode);
    int fd = regular ? open(descriptor_path(handle).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        fail_to_open(path, regular ? g_strerror(errno) : "not a regular file", error);
    close(handle);
    return fd;
}

static int open_in_process(pid_t pid, const char *path, struct stat *status, GError **error) {
    int root = process_open_root(pid, error);
    if (root < 0)
        return -1;
    int fd = open_regular_file(root, path, status, error);
    close(root);
    return fd;
}

static int keep_if_inode(int fd, const struct stat *status, uint64_t inode) {
    if (fd < 0 || status->st_ino == inode)
        return fd;
    close(fd);
    return -1;
}

/* The kernel writes the path from the reader's root where it can, so a chroot's is in ours. */
int process_open_mapped(pid_t pid, const struct process_mapping *mapping, GError **error) {
    struct stat status;
    g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                            process_live_thread(pid), mapping->start, mapping->end);
    g_autoptr(GError) failure = NULL;
    int fd = open_in_process(pid, mapping->path, &status, &failure);
    fd = keep_if_inode(fd, &status, mapping->inode);
    if (fd < 0)
        fd = keep_if_inode(open_regular_file(AT_FDCWD, link, &status, NULL), &status,
                           mapping->inode);
    if (fd < 0)
        fd = keep_if_inode(open_regular_file(AT_FDCWD, mapping->path, &status, NULL), &status,
                           mapping->inode);
    g_autofree char *held = fd < 0 ? process_descriptor_for(pid, mapping) : NULL;
    if (held)
        fd = open_regular_file(AT_FDCWD, held, &status, NULL);
    if (fd < 0 && failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (fd < 0)
        fail_to_open(mapping->path, "another file has taken its name", error);
    return fd;
}

void close_if_open(int fd) {
    if (fd >= 0)
        close(fd);
}

struct rlimit raise_descriptor_limit(void) {
    struct rlimit old = {0};
    if (getrlimit(RLIMIT_NOFILE, &old) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){old.rlim_max, old.rlim_max});
    return old;
}

bool may_hold_descriptor(int fd, enum hold_priority priority) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (rlim_t)fd < limit.rlim_cur / 4 * (priority == HOLD_IF_ROOMY ? 2 : 3);
}

int hold_descriptor(int fd, enum hold_priority priority) {
    if (fd < 0 || may_hold_descriptor(fd, priority))
        return fd;
    close(fd);
    return -1;
}

int64_t microseconds_of(int64_t seconds, int64_t nanoseconds) {
    return CLAMP(seconds, 0, INT64_MAX / 2 / G_USEC_PER_SEC) * G_USEC_PER_SEC + nanoseconds / 1000;
}

bool file_times_at(int folder, const char *path, struct file_times *times) {
    struct statx status;
    if (statx(folder, path, AT_EMPTY_PATH, STATX_MTIME | STATX_BTIME, &status) != 0)
        return false;
    bool has_birth = status.stx_mask & STATX_BTIME;
    *times = (struct file_times){
        .born = has_birth ? microseconds_of(status.stx_btime.tv_sec, status.stx_btime.tv_nsec) : 0,
        .written = microseconds_of(status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec),
    };
    return true;
}

bool written_before(const struct stat *status, int64_t time) {
    return microseconds_of(status->st_mtim.tv_sec, status->st_mtim.tv_nsec) + FILE_TIME_LAG_US <
           time;
}

char *file_path(const char *folder, struct file_name name) {
    return g_build_filename(folder, pm_file_name_format(name).text, NULL);
}

char *lasting_path(const char *mapped) {
    char *path = g_strdup(mapped);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    if (pm_file_name_parse(path).is_draft)
        path[strlen(path) - strlen(PERFMAP_DRAFT_SUFFIX)] = '\0';
    return path;
}

char *published_folder(const char *chosen, bool *is_default) {
    chosen = chosen ?: g_getenv("STUBSCOPE_DIR");
    *is_default = !chosen || !*chosen;
    return *is_default ? g_strdup_printf(PERFMAP_DEFAULT_DIR_FORMAT, geteuid()) : g_strdup(chosen);
}
