#include "jvmti/attach/guest_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "/.stubscope-attach-"

bool guest_file_create(struct guest_file *file, const struct target *target, const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    guest_file_remove(file);
    file->folder_fd = target_open_path(target, folder, O_PATH | O_DIRECTORY);
    if (file->folder_fd >= 0)
        file->fd = openat(file->folder_fd, strrchr(path, '/') + 1,
                          O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file->fd >= 0)
        file->path = g_strdup(path);
    return file->fd >= 0;
}

void guest_file_remove(struct guest_file *file) {
    if (file->path)
        unlinkat(file->folder_fd, strrchr(file->path, '/') + 1, 0);
    close_descriptor(&file->fd);
    close_descriptor(&file->folder_fd);
    g_free(file->path);
    *file = (struct guest_file){-1, -1, NULL};
}

char *guest_file_path(const char *folder, const char *ending) {
    return g_strdup_printf("%s" PREFIX "%08x%08x-%s", folder, g_random_int(), g_random_int(),
                           ending);
}

bool is_guest_file_path(const char *path) {
    return strstr(path, PREFIX) != NULL;
}
