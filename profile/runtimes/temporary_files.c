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
    char *pattern;
    enum file_kind kind; /* that a matching name must also have */
    temporary_file_test *test;
    int64_t end; /* in microseconds since 1970, or 0 */
    uint64_t added;
};

struct folder {
    int fd; /* -1 if its own path leads us to it */
    struct stat status;
};

struct temporary_files {
    struct timespec began;
    int64_t end; /* for new items */
    GArray *items;
    GHashTable *folders;    /* by our path to each */
    GPtrArray *new_folders; /* to remove, the inner ones first */
};

static void item_clear(gpointer item) {
    g_free(((struct item *)item)->pattern);
}

static void folder_free(gpointer folder) {
    close_if_open(((struct folder *)folder)->fd);
    g_free(folder);
}

struct temporary_files *temporary_files_new(void) {
    struct temporary_files *files = g_new0(struct temporary_files, 1);
    clock_gettime(CLOCK_REALTIME_COARSE, &files->began); /* the clock that stamps files */
    files->items = g_array_new(FALSE, FALSE, sizeof(struct item));
    g_array_set_clear_func(files->items, item_clear);
    files->folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, folder_free);
    files->new_folders = g_ptr_array_new_with_free_func(g_free);
    return files;
}

static const char *add_folder(struct temporary_files *files, const char *path,
                              struct folder folder) {
    gpointer kept;
    if (!g_hash_table_lookup_extended(files->folders, path, &kept, NULL))
        g_hash_table_insert(files->folders, kept = g_strdup(path),
                            g_memdup2(&folder, sizeof folder));
    return kept;
}

const char *temporary_files_reach_folder(struct temporary_files *files, pid_t pid,
                                         const char *folder) {
    g_autofree char *path = process_root_path(pid, folder);
    struct stat theirs, ours;
    if (stat(path, &theirs) != 0 || (stat(folder, &ours) == 0 && same_file(&theirs, &ours)))
        return add_folder(files, folder, (struct folder){.fd = -1});
    GHashTableIter each;
    g_hash_table_iter_init(&each, files->folders);
    for (gpointer known, held; g_hash_table_iter_next(&each, &known, &held);)
        if (same_file(&((struct folder *)held)->status, &theirs))
            return known;
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return add_folder(files, descriptor_path(fd).text,
                      fd < 0 ? (struct folder){.fd = -1} : (struct folder){fd, theirs});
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
    struct item item = {folder, g_strdup(name.text), kind, test, files->end, clock_now_ns()};
    g_array_append_val(files->items, item);
}

void temporary_files_add_pattern(struct temporary_files *files, const char *folder,
                                 const char *pattern_format, ...) {
    va_list arguments;
    va_start(arguments, pattern_format);
    char *pattern = g_strdup_vprintf(pattern_format, arguments);
    va_end(arguments);
    struct item item = {folder, pattern, FILE_OTHER, NULL, files->end, clock_now_ns()};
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

static void remove_files(struct temporary_files *files, uint64_t added_before) {
    guint count = 0;
    for (; count < files->items->len; count++) {
        const struct item *item = &g_array_index(files->items, struct item, count);
        if (item->added >= added_before)
            break;
        g_autoptr(GPtrArray) paths = files_matching(item->folder, item->pattern);
        for (guint p = 0; p < paths->len; p++)
            if (is_ours(files, item, paths->pdata[p]))
                unlink(paths->pdata[p]);
    }
    g_array_remove_range(files->items, 0, count);
}

static gboolean is_unused(gpointer path, G_GNUC_UNUSED gpointer folder, gpointer in_use) {
    return !g_hash_table_contains(in_use, path);
}

void temporary_files_remove_older(struct temporary_files *files, uint64_t time,
                                  GHashTable *folders_in_use) {
    remove_files(files, time);
    for (guint i = 0; i < files->items->len; i++)
        g_hash_table_add(folders_in_use,
                         (gpointer)g_array_index(files->items, struct item, i).folder);
    g_hash_table_foreach_remove(files->folders, is_unused, folders_in_use);
}

void temporary_files_remove(struct temporary_files *files) {
    remove_files(files, TIME_NEVER);
    for (guint i = 0; i < files->new_folders->len; i++)
        rmdir(files->new_folders->pdata[i]);
    g_ptr_array_unref(files->new_folders);
    g_hash_table_unref(files->folders);
    g_array_unref(files->items);
    g_free(files);
}
