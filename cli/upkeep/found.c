#include "cli/upkeep/found.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static struct folder *open_folder_at(int parent, const char *name, const char *path) {
    struct folder folder = {
        .fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (folder.fd < 0)
        return NULL;
    fstat(folder.fd, &folder.status);
    folder.path = g_strdup(path);
    return g_memdup2(&folder, sizeof folder);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

struct folder *folder_open(const char *path) {
    return open_folder_at(AT_FDCWD, path, path);
}

struct folder *folder_enter(const struct found *entry) {
    g_autofree char *path = g_build_filename(entry->folder->path, entry->name, NULL);
    struct folder *folder = open_folder_at(entry->folder->fd, entry->name, path);
    if (!folder || is_same_file(&folder->status, &entry->status))
        return folder;
    folder_close(folder);
    errno = ESTALE;
    return NULL;
}

void folder_close(struct folder *folder) {
    close(folder->fd);
    g_free(folder->path);
    g_free(folder);
}

struct found *folder_find(const struct folder *folder, const char *name) {
    struct found entry = {.folder = folder};
    if (fstatat(folder->fd, name, &entry.status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !(S_ISREG(entry.status.st_mode) || S_ISDIR(entry.status.st_mode)) ||
        (geteuid() != 0 && entry.status.st_uid != geteuid()))
        return NULL;
    entry.name = g_strdup(name);
    return g_memdup2(&entry, sizeof entry);
}

void found_free(struct found *entry) {
    g_free(entry->name);
    g_free(entry);
}

GPtrArray *folder_list(const struct folder *folder, const GRegex *names) {
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)found_free);
    DIR *entries = fdopendir(openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!entries)
        return list;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *name = entry->d_name;
        bool wanted = !g_str_equal(name, ".") && !g_str_equal(name, "..") &&
                      (!names || g_regex_match(names, name, 0, NULL));
        struct found *found = wanted ? folder_find(folder, name) : NULL;
        if (found)
            g_ptr_array_add(list, found);
    }
    closedir(entries);
    return list;
}

int found_open(const struct found *file) {
    /* Merely opening a device can act on it, and one may have taken the name since. */
    int handle = openat(file->folder->fd, file->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0)
        return -1;
    struct stat status;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
    bool same = fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
                is_same_file(&status, &file->status);
    int fd = same ? open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    close(handle);
    return fd;
}
