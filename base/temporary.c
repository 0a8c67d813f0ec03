#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "perfmap/files/disk_reserve.h"

static atomic_bool has_opened_file;

/* A removed working folder still exists, without links. */
static bool is_removed(const char *folder) {
    struct stat status;
    return stat(folder, &status) == 0 ? status.st_nlink == 0 : errno == ENOENT;
}

/* A $TMPDIR that is missing from the start is a mistake to report, but the recorded command may
 * remove it later. /tmp comes last because it is often in memory. */
const char *temporary_folder(void) {
    const char *chosen = g_getenv("TMPDIR");
    if (chosen && *chosen && !(has_opened_file && is_removed(chosen)))
        return chosen;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static bool cannot_write(const char *cause, GError **error) {
    return fail_with(error, ERROR_SYSTEM,
                     "cannot write a temporary file in %s: %s; set TMPDIR to a folder with room",
                     temporary_folder(), cause);
}

int open_unnamed_file(const char *folder, mode_t mode) {
    if (is_removed(folder)) {
        errno = ENOENT; /* ext4 would say EPERM */
        return -1;
    }
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;
    g_autofree char *path = g_build_filename(folder, ".stubscope-XXXXXX", NULL);
    fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, (int)mode);
    if (fd >= 0)
        unlink(path);
    return fd;
}

int open_temporary_file(GError **error) {
    int fd = open_unnamed_file(temporary_folder(), 0600);
    if (fd < 0)
        cannot_write(g_strerror(errno), error);
    else
        has_opened_file = true;
    return fd;
}

bool disk_has_room(int fd, size_t size) {
    return disk_keeps_reserve(fd, size, NULL);
}

int write_whole(int fd, const void *bytes, size_t size) {
    static GMutex signal_lock; /* the action is the same for all threads */
    g_mutex_lock(&signal_lock);
    struct sigaction old_action;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &old_action);
    int cause = 0;
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0) {
            cause = errno;
            break;
        }
        done += (size_t)written;
    }
    sigaction(SIGXFSZ, &old_action, NULL);
    g_mutex_unlock(&signal_lock);
    return cause;
}

bool write_temporary_file(int fd, const void *bytes, size_t size, GError **error) {
    if (!disk_has_room(fd, size))
        return cannot_write("the disk is nearly full", error);
    int cause = write_whole(fd, bytes, size);
    return cause == 0 || cannot_write(g_strerror(cause), error);
}

bool check_temporary_folder(GError **error) {
    int fd = open_temporary_file(error);
    if (fd < 0)
        return false;
    bool usable = write_temporary_file(fd, "", 1, error);
    close(fd);
    return usable;
}
