#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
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
    g_autofree char *path = process_root_path(pid, "");
    int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root >= 0 ? root : fail_to_open(path, g_strerror(errno), error);
}

int open_in_root(int root, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return root == AT_FDCWD ? open(path, O_PATH | O_CLOEXEC)
                            : (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

int process_open_path(pid_t pid, const char *path) {
    g_autofree char *start = process_path(process_live_thread(pid), *path == '/' ? "root" : "cwd");
    int folder = open(start, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int handle = folder < 0 ? -1 : open_in_root(folder, path);
    close_if_open(folder);
    return handle;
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

static gpointer close_on_thread(gpointer fd) {
    close(GPOINTER_TO_INT(fd));
    return NULL;
}

void close_held_file(int fd) {
    struct stat status;
    bool frees_blocks = fstat(fd, &status) == 0 && status.st_nlink == 0 && status.st_blocks > 0;
    GThread *thread =
        frees_blocks ? g_thread_try_new("close", close_on_thread, GINT_TO_POINTER(fd), NULL) : NULL;
    if (thread)
        g_thread_unref(thread);
    else
        close_if_open(fd);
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

bool file_contains(int fd, const char *text) {
    g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
    const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
    return bytes && memmem(bytes, g_mapped_file_get_length(file), text, strlen(text));
}
