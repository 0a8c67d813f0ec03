#include "cli/upkeep/sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/upkeep/proof.h"
#include "profile/formats/journal_reader.h"

#define DEPTH_MAX 64

static bool is_old(const struct sweep *sweep, const struct leftover *file) {
    return leftover_is_old(file, sweep->cutoff_ns);
}

/* Unlike the library, we can afford to look at every process's mappings too. */
static bool can_go(const struct sweep *sweep, const struct leftover *file) {
    return leftover_can_go(file, sweep->cutoff_ns) &&
           !running_maps_file(sweep->running, file->path, &file->status);
}

static bool remove_file(const struct sweep *sweep, const struct folder *folder,
                        const struct leftover *file) {
    if (!can_go(sweep, file))
        return false;
    int error = sweep->dry_run || unlinkat(file->folder, file->path, 0) == 0 ? 0 : errno;
    g_autofree char *path = g_build_filename(folder->path, file->path, NULL);
    if (error != ENOENT)
        sweep->report(path, leftover_bytes(file), error);
    return !error;
}

static void remove_if_empty(const struct sweep *sweep, const struct leftover *folder) {
    if (!sweep->dry_run)
        unlinkat(folder->folder, folder->path, AT_REMOVEDIR);
}

/* Other programs use these names too. */
static bool is_jitdump_or_injected(const struct leftover *file) {
    return file->name.kind == FILE_JITDUMP || file->name.kind == FILE_INJECTED;
}

/* These names hold our random id, so no other program uses them. */
static bool has_id(const struct leftover *file) {
    return file->name.kind == FILE_JOURNAL || file->name.kind == FILE_IMAGE ||
           file->name.kind == FILE_JITDUMP_FOLDER;
}

static bool is_journal(const struct leftover *file) {
    return file->name.kind == FILE_JOURNAL && !file->name.is_draft;
}

static void remove_jitdump_folder(const struct sweep *sweep, const struct folder *parent,
                                  const struct leftover *entry) {
    g_autoptr(Folder) folder = folder_enter(parent, entry);
    g_autoptr(GPtrArray) files = folder_list(folder);
    for (unsigned i = 0; i < files->len; i++)
        if (is_jitdump_or_injected(files->pdata[i]))
            remove_file(sweep, folder, files->pdata[i]);
    remove_if_empty(sweep, entry);
}

/* False if the journals must stay, to prove in a later run that the map is ours. */
static bool remove_perf_map(const struct sweep *sweep, pid_t pid, const GPtrArray *journals) {
    struct file_name_text name =
        pm_file_name_format((struct file_name){.kind = FILE_PERF_MAP, .pid = pid});
    struct leftover map;
    if (!sweep->tmp || !pm_leftover_find(sweep->tmp->fd, name.text, &map) ||
        !journals_prove(journals, &map, CODE_FORMAT_PERF_MAP))
        return true;
    /* A process that has the pid now may have opened it to append. */
    return !running_has_pid(sweep->running, pid) && remove_file(sweep, sweep->tmp, &map);
}

static bool writer_has_ended(const struct sweep *sweep, const struct leftover *journal) {
    int fd = pm_leftover_open(journal);
    if (fd < 0)
        return false;
    struct perfmap_journal_header header;
    bool alive =
        journal_read_header(fd, &header, NULL)
            ? running_wrote_journal(sweep->running, &header)
            : running_may_have_written(sweep->running, journal->name.pid, &journal->status);
    close(fd);
    return !alive;
}

/* A file goes with its journal, and a jitdump with all of its pid's. Otherwise the pid decides. */
static bool has_expired(const struct sweep *sweep, const GPtrArray *journals, GPtrArray *expired,
                        const struct leftover *file) {
    if (!has_id(file) && journals->len)
        return expired->len == journals->len;
    for (unsigned i = 0; i < journals->len; i++) {
        const struct leftover *journal = journals->pdata[i];
        if (journal->name.id == file->name.id)
            return g_ptr_array_find(expired, journal, NULL);
    }
    return !running_may_have_written(sweep->running, file->name.pid, &file->status);
}

/* `files` have one pid in their names. Several processes may have had it. */
static void sweep_pid(const struct sweep *sweep, const struct folder *folder, pid_t pid,
                      const GPtrArray *files, bool is_own_folder) {
    g_autoptr(GPtrArray) journals = g_ptr_array_new();
    g_autoptr(GPtrArray) expired = g_ptr_array_new();
    const struct leftover *dump = NULL;
    for (unsigned i = 0; i < files->len; i++) {
        struct leftover *file = files->pdata[i];
        if (file->name.kind == FILE_JITDUMP && !file->name.is_draft)
            dump = file;
        if (!is_journal(file))
            continue;
        g_ptr_array_add(journals, file);
        if (can_go(sweep, file) && writer_has_ended(sweep, file))
            g_ptr_array_add(expired, file);
    }

    bool dumps_are_ours =
        is_own_folder || (dump && journals_prove(expired, dump, CODE_FORMAT_JITDUMP));
    for (unsigned i = 0; i < files->len; i++) {
        const struct leftover *file = files->pdata[i];
        if (is_journal(file) || !(has_id(file) || dumps_are_ours) || !is_old(sweep, file) ||
            !has_expired(sweep, journals, expired, file))
            continue;
        if (file->name.kind == FILE_JITDUMP_FOLDER)
            remove_jitdump_folder(sweep, folder, file);
        else
            remove_file(sweep, folder, file);
    }
    if (remove_perf_map(sweep, pid, expired))
        for (unsigned i = 0; i < expired->len; i++)
            remove_file(sweep, folder, expired->pdata[i]);
}

void sweep_folder(const struct sweep *sweep, const struct folder *folder, bool is_own_folder) {
    g_autoptr(GPtrArray) entries = folder_list(folder);
    g_autoptr(GHashTable) by_pid =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < entries->len; i++) {
        struct leftover *file = entries->pdata[i];
        if (!has_id(file) && !is_jitdump_or_injected(file))
            continue;
        gpointer pid = GINT_TO_POINTER(file->name.pid);
        if (!g_hash_table_contains(by_pid, pid))
            g_hash_table_insert(by_pid, pid, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_pid, pid), file);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_pid);
    for (gpointer pid, files; g_hash_table_iter_next(&each, &pid, &files);)
        sweep_pid(sweep, folder, GPOINTER_TO_INT(pid), files, is_own_folder);
}

/* A tree for perf --symfs has the container's paths. Returns whether it removed anything. */
static bool sweep_tree(const struct sweep *sweep, const struct folder *parent,
                       const struct leftover *top, pid_t pid, unsigned depth) {
    g_autoptr(Folder) folder = depth < DEPTH_MAX ? folder_enter(parent, top) : NULL;
    if (!folder)
        return false;
    g_autoptr(GPtrArray) entries = folder_list(folder);
    g_autoptr(GPtrArray) copies = g_ptr_array_new();
    g_autoptr(GPtrArray) journals = g_ptr_array_new();
    bool removed = false, all_old = true;
    for (unsigned i = 0; i < entries->len; i++) {
        struct leftover *entry = entries->pdata[i];
        if (entry->status.st_uid != top->status.st_uid)
            continue;
        if (S_ISDIR(entry->status.st_mode)) {
            removed |= entry->status.st_dev == top->status.st_dev &&
                       sweep_tree(sweep, folder, entry, pid, depth + 1);
        } else if (has_id(entry)) {
            all_old &= is_old(sweep, entry);
            g_ptr_array_add(copies, entry);
            if (is_journal(entry))
                g_ptr_array_add(journals, entry);
        }
    }
    if (all_old && remove_perf_map(sweep, pid, journals))
        for (unsigned i = 0; i < copies->len; i++)
            removed |= remove_file(sweep, folder, copies->pdata[i]);
    if (removed)
        remove_if_empty(sweep, top);
    return removed;
}

void sweep_host_copies(const struct sweep *sweep) {
    g_autoptr(GPtrArray) entries = folder_list(sweep->tmp);
    for (unsigned i = 0; i < entries->len; i++) {
        const struct leftover *tree = entries->pdata[i];
        if (tree->name.kind == FILE_SYMFS && !running_has_pid(sweep->running, tree->name.pid))
            sweep_tree(sweep, sweep->tmp, tree, tree->name.pid, 0);
    }
}
