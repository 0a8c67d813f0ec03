#include "cli/upkeep/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "perfmap/files/descriptor.h"

static struct folder *open_folder_at(int parent, const char *name, const char *path) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? NULL : g_memdup2(&(struct folder){fd, g_strdup(path)}, sizeof(struct folder));
}

struct folder *folder_open(const char *path) {
    return open_folder_at(AT_FDCWD, path, path);
}

struct folder *folder_enter(const struct folder *parent, const struct leftover *entry) {
    g_autofree char *path = g_build_filename(parent->path, entry->path, NULL);
    g_autoptr(Folder) folder = open_folder_at(parent->fd, entry->path, path);
    struct stat status;
    bool same = folder && fstat(folder->fd, &status) == 0 && same_file(&status, &entry->status);
    return same ? g_steal_pointer(&folder) : NULL;
}

void folder_close(struct folder *folder) {
    close(folder->fd);
    g_free(folder->path);
    g_free(folder);
}

static void free_entry(gpointer entry) {
    g_free((char *)((struct leftover *)entry)->path);
    g_free(entry);
}

GPtrArray *folder_list(const struct folder *folder) {
    GPtrArray *list = g_ptr_array_new_with_free_func(free_entry);
    DIR *entries =
        folder ? fdopendir(openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) : NULL;
    if (!entries)
        return list;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct leftover file;
        if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, "..") ||
            !pm_leftover_find(folder->fd, entry->d_name, &file))
            continue;
        file.path = g_strdup(entry->d_name);
        g_ptr_array_add(list, g_memdup2(&file, sizeof file));
    }
    closedir(entries);
    return list;
}
