#include "profile/runtimes/temporary_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct item {
    const char *folder;
    const char *name;
    temporary_file_test *test;
};

struct held_folder {
    int fd;
    struct stat status;
};

struct temporary_files {
    struct timespec began;
    GArray *items;
    GArray *held_folders;
    GStringChunk *strings;
};

struct temporary_files *temporary_files_new(void) {
    struct temporary_files *files = g_new(struct temporary_files, 1);
    clock_gettime(CLOCK_REALTIME_COARSE, &files->began); /* the clock that stamps files */
    files->items = g_array_new(FALSE, FALSE, sizeof(struct item));
    files->held_folders = g_array_new(FALSE, FALSE, sizeof(struct held_folder));
    files->strings = g_string_chunk_new(1024);
    return files;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int hold_folder(struct temporary_files *files, const char *path, const struct stat *status) {
    for (guint i = 0; i < files->held_folders->len; i++) {
        const struct held_folder *held = &g_array_index(files->held_folders, struct held_folder, i);
        if (same_file(&held->status, status))
            return held->fd;
    }
    struct held_folder held = {open(path, O_PATH | O_DIRECTORY | O_CLOEXEC), *status};
    if (held.fd >= 0)
        g_array_append_val(files->held_folders, held);
    return held.fd;
}

const char *temporary_files_reach_folder(struct temporary_files *files, pid_t pid,
                                         const char *folder) {
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", pid, folder);
    struct stat theirs, ours;
    if (stat(path, &theirs) != 0 || (stat(folder, &ours) == 0 && same_file(&theirs, &ours)))
        return g_string_chunk_insert_const(files->strings, folder);
    g_autofree char *held = g_strdup_printf("/proc/self/fd/%d", hold_folder(files, path, &theirs));
    return g_string_chunk_insert_const(files->strings, held);
}

void temporary_files_add(struct temporary_files *files, const char *folder,
                         temporary_file_test *test, const char *name_format, ...) {
    va_list arguments;
    va_start(arguments, name_format);
    g_autofree char *name = g_strdup_vprintf(name_format, arguments);
    va_end(arguments);
    struct item item = {folder, g_string_chunk_insert(files->strings, name), test};
    g_array_append_val(files->items, item);
}

GPtrArray *files_matching(const char *folder, const char *name) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (!strchr(name, '*')) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (access(path, F_OK) == 0)
            g_ptr_array_add(paths, g_steal_pointer(&path));
        return paths;
    }
    g_autoptr(GPatternSpec) pattern = g_pattern_spec_new(name);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));)
        if (g_pattern_spec_match_string(pattern, entry))
            g_ptr_array_add(paths, g_build_filename(folder, entry, NULL));
    return paths;
}

/* By the second, as some file systems keep no finer time. */
static bool is_new_file(const struct temporary_files *files, const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_mtime >= files->began.tv_sec;
}

void temporary_files_remove(struct temporary_files *files) {
    for (guint i = 0; i < files->items->len; i++) {
        const struct item *item = &g_array_index(files->items, struct item, i);
        g_autoptr(GPtrArray) paths = files_matching(item->folder, item->name);
        for (guint p = 0; p < paths->len; p++) {
            const char *path = paths->pdata[p];
            if (is_new_file(files, path) && (!item->test || item->test(path)))
                unlink(path);
        }
    }
    for (guint i = 0; i < files->held_folders->len; i++)
        close(g_array_index(files->held_folders, struct held_folder, i).fd);
    g_array_unref(files->held_folders);
    g_array_unref(files->items);
    g_string_chunk_free(files->strings);
    g_free(files);
}
