#include "perfmap/files/leftover.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "perfmap/files/descriptor.h"

#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

bool pm_leftover_find(int folder, const char *path, struct leftover *out) {
    *out = (struct leftover){.folder = folder, .path = path, .name = pm_file_name_parse(path)};
    if (fstatat(folder, path, &out->status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    bool is_folder = S_ISDIR(out->status.st_mode);
    if (is_folder != file_kind_is_folder(out->name.kind))
        out->name = (struct file_name){.kind = FILE_OTHER};
    uid_t user = geteuid();
    return (is_folder || S_ISREG(out->status.st_mode)) && (!user || out->status.st_uid == user);
}

/* Merely opening a device can act on it, and one may have taken the name since it was found. */
int pm_leftover_open(const struct leftover *file) {
    int handle = openat(file->folder, file->path, O_PATH | O_NOFOLLOW | O_CLOEXEC), fd = -1;
    if (handle < 0)
        return -1;
    struct stat status;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
        same_file(&status, &file->status)) {
        fd = open(descriptor_path(handle).text, READ_FLAGS);
        if (fd < 0 && errno == ENOENT) /* /proc is not mounted */
            fd = openat(file->folder, file->path, READ_FLAGS | O_NOFOLLOW);
    }
    close(handle);
    return fd;
}

bool pm_leftover_is_used(const struct leftover *file) {
    int fd = pm_leftover_open(file);
    if (fd < 0)
        return true;
    bool locked = flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    close(fd);
    return locked;
}
