#include "cli/upkeep/sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/upkeep/proof.h"
#include "profile/published/journal_reader.h"
#include "profile/published/process_files.h"

#define DEPTH_MAX 64
#define BLOCK_BYTES 512

/* A journal, an image, or the folder of a jitdump that had to stand apart. */
#define OWN_NAME PERFMAP_FILE_PREFIX "[0-9]{1,9}-[0-9a-f]{16}((\\.journal|-[0-9]+\\.elf)(\\.new)?)?"
/* perf inject writes a library beside the jitdump for each function. */
#define DUMP_NAME "jit-[0-9]{1,9}\\.dump(\\.new)?|jitted-[0-9]{1,9}-[0-9]+\\.so"

static GRegex *whole_name(const char *expression) {
    g_autofree char *anchored = g_strdup_printf("^(%s)\\z", expression);
    return g_regex_new(anchored, G_REGEX_RAW, 0, NULL);
}

static pid_t pid_in_name(const struct found *entry) {
    return (pid_t)g_ascii_strtoll(strchr(entry->name, '-') + 1, NULL, 10);
}

static bool is_journal(const struct found *entry) {
    return S_ISREG(entry->status.st_mode) && g_str_has_suffix(entry->name, PERFMAP_JOURNAL_SUFFIX);
}

static bool is_old(const struct sweep *sweep, const struct found *entry) {
    return microseconds_of(&entry->status.st_mtim) <= sweep->cutoff;
}

/* The lock also tells of processes that /proc does not show. */
static bool is_in_use(const struct sweep *sweep, const struct found *file) {
    int fd = found_open(file);
    if (fd < 0)
        return true;
    bool locked = flock(fd, LOCK_EX | LOCK_NB) < 0;
    close(fd);
    return locked || living_maps(sweep->living, file->name, &file->status);
}

static bool remove_file(const struct sweep *sweep, const struct found *file) {
    if (is_in_use(sweep, file))
        return false;
    int error = sweep->dry_run || unlinkat(file->folder->fd, file->name, 0) == 0 ? 0 : errno;
    g_autofree char *path = g_build_filename(file->folder->path, file->name, NULL);
    if (error != ENOENT)
        sweep->report(path, (uint64_t)file->status.st_blocks * BLOCK_BYTES, error);
    return !error;
}

static void remove_if_empty(const struct sweep *sweep, const struct found *folder) {
    if (!sweep->dry_run)
        unlinkat(folder->folder->fd, folder->name, AT_REMOVEDIR);
}

static void remove_dump_folder(const struct sweep *sweep, const struct found *entry) {
    g_autoptr(Folder) folder = folder_enter(entry);
    g_autoptr(GRegex) names = whole_name(DUMP_NAME);
    g_autoptr(GPtrArray) files = folder ? folder_list(folder, names) : g_ptr_array_new();
    for (unsigned i = 0; i < files->len; i++)
        if (is_old(sweep, files->pdata[i]))
            remove_file(sweep, files->pdata[i]);
    remove_if_empty(sweep, entry);
}

/* False if the journals must stay, to prove another day that the map is ours. */
static bool remove_perf_map(const struct sweep *sweep, pid_t pid, const GPtrArray *journals) {
    g_autofree char *name = g_strdup_printf("perf-%d.map", pid);
    g_autoptr(Found) map = sweep->tmp ? folder_find(sweep->tmp, name) : NULL;
    if (!map || !journals_vouch_for(journals, map, CODE_FORMAT_PERF_MAP))
        return true;
    /* A process that has the pid now may have opened it to append. */
    return is_old(sweep, map) && !living_has_pid(sweep->living, pid) && remove_file(sweep, map);
}

static bool has_ended(const struct sweep *sweep, const struct found *journal) {
    int fd = found_open(journal);
    if (fd < 0)
        return false;
    struct perfmap_journal_header header;
    bool alive =
        journal_read_header(fd, &header, NULL)
            ? living_wrote_journal(sweep->living, &header)
            : living_may_have_written(sweep->living, pid_in_name(journal), &journal->status);
    close(fd);
    return !alive && !is_in_use(sweep, journal);
}

/* The files in one folder that bear one pid. Several processes may have had it. */
struct namesakes {
    GPtrArray *files;
    GPtrArray *expired; /* the journals that are old, and whose process has ended */
    unsigned journals;
};

static bool shares_id(const struct found *journal, const struct found *entry) {
    size_t stem = strlen(journal->name) - strlen(PERFMAP_JOURNAL_SUFFIX);
    return strncmp(journal->name, entry->name, stem) == 0;
}

/* A file goes with its journal. One without goes by its pid. */
static bool has_expired(const struct sweep *sweep, const struct namesakes *group,
                        const struct found *entry) {
    if (!is_old(sweep, entry))
        return false;
    if (!g_str_has_prefix(entry->name, PERFMAP_FILE_PREFIX) && group->journals)
        return group->expired->len == group->journals;
    for (unsigned i = 0; i < group->journals; i++)
        if (shares_id(group->files->pdata[i], entry))
            return g_ptr_array_find(group->expired, group->files->pdata[i], NULL);
    return !living_may_have_written(sweep->living, pid_in_name(entry), &entry->status);
}

static int journals_first(gconstpointer a, gconstpointer b) {
    return is_journal(*(struct found *const *)b) - is_journal(*(struct found *const *)a);
}

static bool dump_is_proven(const struct namesakes *group, pid_t pid) {
    g_autofree char *name = g_strdup_printf("jit-%d.dump", pid);
    g_autoptr(Found) dump = folder_find(((struct found *)group->files->pdata[0])->folder, name);
    return dump && journals_vouch_for(group->expired, dump, CODE_FORMAT_JITDUMP);
}

static void sweep_namesakes(const struct sweep *sweep, pid_t pid, GPtrArray *files,
                            bool ours_alone) {
    g_autoptr(GPtrArray) expired = g_ptr_array_new();
    struct namesakes group = {files, expired, 0};
    g_ptr_array_sort(files, journals_first);
    for (; group.journals < files->len && is_journal(files->pdata[group.journals]);
         group.journals++)
        if (is_old(sweep, files->pdata[group.journals]) &&
            has_ended(sweep, files->pdata[group.journals]))
            g_ptr_array_add(expired, files->pdata[group.journals]);

    bool dumps_are_ours = ours_alone || dump_is_proven(&group, pid);
    for (unsigned i = group.journals; i < files->len; i++) {
        const struct found *entry = files->pdata[i];
        bool own_name = g_str_has_prefix(entry->name, PERFMAP_FILE_PREFIX);
        if (!(own_name || dumps_are_ours) || !has_expired(sweep, &group, entry))
            continue;
        if (S_ISREG(entry->status.st_mode))
            remove_file(sweep, entry);
        else if (own_name)
            remove_dump_folder(sweep, entry);
    }
    if (remove_perf_map(sweep, pid, expired))
        for (unsigned i = 0; i < expired->len; i++)
            remove_file(sweep, expired->pdata[i]);
}

void sweep_folder(const struct sweep *sweep, const struct folder *folder, bool ours_alone) {
    g_autoptr(GRegex) names = whole_name(OWN_NAME "|" DUMP_NAME);
    g_autoptr(GPtrArray) entries = folder_list(folder, names);
    g_autoptr(GHashTable) by_pid =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < entries->len; i++) {
        gpointer pid = GINT_TO_POINTER(pid_in_name(entries->pdata[i]));
        if (!g_hash_table_contains(by_pid, pid))
            g_hash_table_insert(by_pid, pid, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_pid, pid), entries->pdata[i]);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_pid);
    for (gpointer pid, files; g_hash_table_iter_next(&each, &pid, &files);)
        sweep_namesakes(sweep, GPOINTER_TO_INT(pid), files, ours_alone);
}

/* A tree for perf --symfs has the container's paths. Returns whether it removed anything. */
static bool sweep_tree(const struct sweep *sweep, const struct found *top, pid_t pid,
                       unsigned depth) {
    g_autoptr(Folder) folder = depth < DEPTH_MAX ? folder_enter(top) : NULL;
    if (!folder)
        return false;
    g_autoptr(GRegex) names = whole_name(OWN_NAME);
    g_autoptr(GPtrArray) entries = folder_list(folder, NULL);
    g_autoptr(GPtrArray) copies = g_ptr_array_new();
    g_autoptr(GPtrArray) journals = g_ptr_array_new();
    bool removed = false, all_old = true;
    for (unsigned i = 0; i < entries->len; i++) {
        struct found *entry = entries->pdata[i];
        if (entry->status.st_uid != top->status.st_uid)
            continue;
        if (S_ISDIR(entry->status.st_mode)) {
            removed |= entry->status.st_dev == top->status.st_dev &&
                       sweep_tree(sweep, entry, pid, depth + 1);
        } else if (g_regex_match(names, entry->name, 0, NULL)) {
            all_old &= is_old(sweep, entry);
            g_ptr_array_add(copies, entry);
            if (is_journal(entry))
                g_ptr_array_add(journals, entry);
        }
    }
    if (all_old && remove_perf_map(sweep, pid, journals))
        for (unsigned i = 0; i < copies->len; i++)
            removed |= remove_file(sweep, copies->pdata[i]);
    if (removed)
        remove_if_empty(sweep, top);
    return removed;
}

void sweep_host_copies(const struct sweep *sweep) {
    g_autoptr(GRegex) names = whole_name("perf-[0-9]{1,9}\\.symfs");
    g_autoptr(GPtrArray) trees = sweep->tmp ? folder_list(sweep->tmp, names) : g_ptr_array_new();
    for (unsigned i = 0; i < trees->len; i++) {
        pid_t pid = pid_in_name(trees->pdata[i]);
        if (!living_has_pid(sweep->living, pid))
            sweep_tree(sweep, trees->pdata[i], pid, 0);
    }
}
