#include "profile/runtimes/temporary_files.h"

#include <fnmatch.h>
#include <string.h>
#include <stubscope/journal.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "perfmap/files/descriptor.h"
#include "perfmap/files/leftover.h"
#include "profile/model/timeline.h"

struct item {
    const char *folder;
    const char *pattern;
    enum file_kind kind; /* that a matching name must also have */
    temporary_file_test *test;
    int64_t end; /* in microseconds since 1970, or 0 */
};

struct held_folder {
    int fd;
    struct stat status;
};

struct temporary_files {
    struct timespec began;
    int64_t end; /* for new items */
    GArray *items;
    GArray *held_folders;
    GPtrArray *new_folders; /* to remove, the inner ones first */
    GStringChunk *strings;
};

struct temporary_files *temporary_files_new(void) {
    struct temporary_files *files = g_new0(struct temporary_files, 1);
    clock_gettime(CLOCK_REALTIME_COARSE, &files->began); /* the clock that stamps files */
    files->items = g_array_new(FALSE, FALSE, sizeof(struct item));
    files->held_folders = g_array_new(FALSE, FALSE, sizeof(struct held_folder));
    files->new_folders = g_ptr_array_new_with_free_func(g_free);
    files->strings = g_string_chunk_new(1024);
    return files;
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
    g_autofree char *path = process_root_path(pid, folder);
    struct stat theirs, ours;
    if (stat(path, &theirs) != 0 || (stat(folder, &ours) == 0 && same_file(&theirs, &ours)))
        return g_string_chunk_insert_const(files->strings, folder);
    int held = hold_folder(files, path, &theirs);
    return g_string_chunk_insert_const(files->strings, descriptor_path(held).text);
}

void temporary_files_set_end(struct temporary_files *files, uint64_t time) {
    files->end =
        time == TIME_NEVER ? 0 : g_get_real_time() - (int64_t)(clock_now_ns() - time) / 1000;
}

void temporary_files_add(struct temporary_files *files, const char *folder, enum file_kind kind,
                         pid_t pid, temporary_file_test *test) {
    struct file_name_text name = pm_file_name_format((struct file_name){kind, .pid = pid});
    if (kind == FILE_JOURNAL) /* with any id */
        g_snprintf(name.text, sizeof name.text, PERFMAP_FILE_PREFIX "%d-*", pid);
    struct item item = {folder, g_string_chunk_insert(files->strings, name.text), kind, test,
                        files->end};
    g_array_append_val(files->items, item);
}

void temporary_files_add_pattern(struct temporary_files *files, const char *folder,
                                 const char *pattern_format, ...) {
    va_list arguments;
    va_start(arguments, pattern_format);
    g_autofree char *pattern = g_strdup_vprintf(pattern_format, arguments);
    va_end(arguments);
    struct item item = {folder, g_string_chunk_insert(files->strings, pattern), .kind = FILE_OTHER,
                        .end = files->end};
    g_array_append_val(files->items, item);
}

void temporary_files_add_folders(struct temporary_files *files, const char *folder, int levels) {
    g_autofree char *path = g_strdup(folder);
    struct file_times times;
    for (; levels > 0 && file_times_at(AT_FDCWD, path, &times) &&
           (times.born ?: times.written) >=
               microseconds_of(files->began.tv_sec, files->began.tv_nsec);
         levels--) {
        g_ptr_array_add(files->new_folders, path);
        path = g_path_get_dirname(path);
    }
}

GPtrArray *files_matching(const char *folder, const char *pattern) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    /* /tmp may be large, so a plain name is looked up. */
    if (!strpbrk(pattern, "*[")) {
        g_autofree char *path = g_build_filename(folder, pattern, NULL);
        if (access(path, F_OK) == 0)
            g_ptr_array_add(paths, g_steal_pointer(&path));
        return paths;
    }
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));)
        if (fnmatch(pattern, entry, FNM_EXTMATCH) == 0)
            g_ptr_array_add(paths, g_build_filename(folder, entry, NULL));
    return paths;
}

/* The start is compared by the second, as some file systems keep no finer one. */
static bool is_ours(const struct temporary_files *files, const struct item *item,
                    const char *path) {
    struct leftover file;
    if (!pm_leftover_find(AT_FDCWD, path, &file) || file.name.kind != item->kind)
        return false;
    struct timespec written = file.status.st_mtim;
    return written.tv_sec >= files->began.tv_sec &&
           (!item->end || microseconds_of(written.tv_sec, written.tv_nsec) <= item->end) &&
           (!item->test || item->test(path));
}

void temporary_files_remove(struct temporary_files *files) {
    for (guint i = 0; i < files->items->len; i++) {
        const struct item *item = &g_array_index(files->items, struct item, i);
        g_autoptr(GPtrArray) paths = files_matching(item->folder, item->pattern);
        for (guint p = 0; p < paths->len; p++)
            if (is_ours(files, item, paths->pdata[p]))
                unlink(paths->pdata[p]);
    }
    for (guint i = 0; i < files->new_folders->len; i++)
        rmdir(files->new_folders->pdata[i]);
    g_ptr_array_unref(files->new_folders);
    for (guint i = 0; i < files->held_folders->len; i++)
        close(g_array_index(files->held_folders, struct held_folder, i).fd);
    g_array_unref(files->held_folders);
    g_array_unref(files->items);
    g_string_chunk_free(files->strings);
    g_free(files);
}
