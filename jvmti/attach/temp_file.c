#include "jvmti/attach/temp_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PREFIX "/.stubscope-attach-"

static bool open_folder(struct temp_file *file, const struct target *target, const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    temp_file_remove(file);
    file->folder_fd = open_in_root(target->root_fd, folder);
    return file->folder_fd >= 0;
}

bool temp_file_create(struct temp_file *file, const struct target *target, const char *path) {
    if (open_folder(file, target, path))
        file->fd = openat(file->folder_fd, strrchr(path, '/') + 1,
                          O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file->fd >= 0)
        file->path = g_strdup(path);
    return file->fd >= 0;
}

bool temp_file_listen(struct temp_file *file, const struct target *target, const char *path) {
    if (!open_folder(file, target, path))
        return false;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s%s",
               descriptor_path(file->folder_fd).text, strrchr(path, '/'));
    file->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bind(file->fd, (const struct sockaddr *)&address, sizeof address) != 0)
        return false;
    file->path = g_strdup(path);
    return listen(file->fd, 1) == 0;
}

void temp_file_remove(struct temp_file *file) {
    if (file->path)
        unlinkat(file->folder_fd, strrchr(file->path, '/') + 1, 0);
    close_descriptor(&file->fd);
    close_descriptor(&file->folder_fd);
    g_free(file->path);
    *file = (struct temp_file){-1, -1, NULL};
}

char *temp_file_path(const char *folder, const char *ending) {
    return g_strdup_printf("%s" PREFIX "%08x%08x-%s", folder, g_random_int(), g_random_int(),
                           ending);
}

bool is_temp_file_path(const char *path) {
    return strstr(path, PREFIX) != NULL;
}
