#include "profile/symbolizer/mapped_file.h"

#include <fcntl.h>
#include <string.h>
#include <stubscope/journal.h>
#include <unistd.h>

#include "profile/published/process_files.h"

#define DELETED_SUFFIX " (deleted)"

static void cut_suffix(char *text, const char *suffix) {
    if (g_str_has_suffix(text, suffix))
        text[strlen(text) - strlen(suffix)] = '\0';
}

char *mapped_file_classify(const char *path, enum file_role *role) {
    g_autofree char *plain = g_strdup(path);
    cut_suffix(plain, DELETED_SUFFIX);
    g_autofree char *complete = g_strdup(plain);
    cut_suffix(complete, PERFMAP_DRAFT_SUFFIX);
    g_autofree char *name = g_path_get_basename(complete);
    enum code_format format;
    if (path_is_published(complete, &format))
        *role = format == CODE_FORMAT_JOURNAL ? FILE_JOURNAL : FILE_JITDUMP;
    else if (g_pattern_match_simple(PERFMAP_FILE_PREFIX "*-*-*" PERFMAP_IMAGE_SUFFIX, name))
        *role = FILE_IMAGE;
    else
        *role = FILE_BINARY;
    return *role == FILE_BINARY ? g_steal_pointer(&plain) : g_steal_pointer(&complete);
}

/* An overlay may put its layer's number into the upper bits of what stat reports. */
static bool has_inode(const struct mapped_file *file, const struct stat *status) {
    return !file->inode || (uint32_t)status->st_ino == (uint32_t)file->inode;
}

static bool has_build_id(const struct mapped_file *file, int fd) {
    struct build_id id = build_id_of_file(fd);
    return build_id_equal(&id, &file->build_id);
}

enum provenance {
    ORIGINAL,
    COPY, /* its inode and times say nothing */
};

static bool is_recorded_file(const struct mapped_file *file, int fd, const struct stat *status,
                             enum provenance provenance) {
    if (file->role != FILE_BINARY)
        return true;
    if (file->build_id.size)
        return has_build_id(file, fd);
    /* A rebuilt file often gets the inode number of the one that it replaces. */
    return provenance == COPY ||
           (has_inode(file, status) && microseconds_of(&status->st_ctim) <= file->mapped_by);
}

static int try_path(const struct mapped_file *file, int root, const char *path,
                    enum provenance provenance, enum doubt *doubt) {
    struct stat status;
    int fd = open_regular_file(root, path, &status, NULL);
    if (fd < 0 || is_recorded_file(file, fd, &status, provenance))
        return fd;
    *doubt = DOUBT_FILE_CHANGED;
    close(fd);
    return -1;
}

static int try_tree(const struct mapped_file *file, int tree, enum doubt *doubt) {
    if (tree < 0)
        return -1;
    int fd = try_path(file, tree, file->path, COPY, doubt);
    close(tree);
    return fd;
}

/* Only our own files are taken from the daemon's tree: nobody else can know their names ahead. */
static int try_daemon_tree(const struct mapped_file *file, enum doubt *doubt) {
    if (file->role != FILE_IMAGE && file->role != FILE_JOURNAL)
        return -1;
    g_autofree char *tree = g_strdup_printf("/tmp/perf-%d.symfs", file->pid);
    return try_tree(file, open(tree, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), doubt);
}

static int try_build_id_cache(const struct mapped_file *file, enum doubt *doubt) {
    if (!file->build_id.size)
        return -1;
    g_autofree char *path = build_id_cache_path(&file->build_id, "elf");
    return try_path(file, AT_FDCWD, path, COPY, doubt);
}

static int keep_if_same_inode(const struct mapped_file *file, int fd) {
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && has_inode(file, &status)))
        return fd;
    close(fd);
    return -1;
}

static int open_while_mapped(const struct mapped_file *file, const struct mapping_event *event) {
    struct stat status;
    int fd = keep_if_same_inode(file, open_regular_file(file->root, file->path, &status, NULL));
    if (fd >= 0 && is_recorded_file(file, fd, &status, ORIGINAL))
        return fd;
    if (fd >= 0)
        close(fd);
    /* It was deleted or replaced, as by an upgrade, or is a draft that has yet to get its name. The
     * process may still lead to it. */
    bool path_may_differ = file->root != AT_FDCWD || file->role != FILE_BINARY;
    g_autoptr(GArray) mappings = process_mappings(event->pid, NULL);
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (mapping->start == event->start && (mapping->deleted || path_may_differ))
            return keep_if_same_inode(file, process_open_mapped(event->pid, mapping, NULL));
    }
    return -1;
}

static int64_t microseconds_at(struct statx_timestamp time) {
    return microseconds_of(&(struct timespec){time.tv_sec, time.tv_nsec});
}

/* When the file now at the path was made, if that was during a saved recording and after the
 * mapping; else 0. Its status time is of no use: perf's cache links to it. */
static int64_t replacement_time(const struct mapped_file *file, const struct session *session) {
    struct statx status;
    if (!session->options.began ||
        statx(AT_FDCWD, file->path, 0, STATX_MTIME | STATX_BTIME, &status) != 0)
        return 0;
    int64_t born = status.stx_mask & STATX_BTIME ? microseconds_at(status.stx_btime) : 0;
    int64_t made = MAX(born, microseconds_at(status.stx_mtime));
    return made > file->mapped_by && made <= session_latest(session, session->options.last_sample)
               ? made
               : 0;
}

void mapped_file_init(struct mapped_file *file, struct session *session,
                      const struct mapping_event *event, enum file_role role, int root) {
    *file = (struct mapped_file){
        .path = locations_keep(session->locations, event->path),
        .role = role,
        .pid = event->pid,
        .root = root,
        .inode = event->inode,
        .build_id = event->build_id,
        .mapped_by = session_latest(session, event->time),
        .held = -1,
    };
    if (event->identified_late && role == FILE_BINARY && root == AT_FDCWD)
        file->replaced = replacement_time(file, session);
    if (!session->options.live || *file->path != '/')
        return;
    file->held = keeper_hold(&session->keeper, open_while_mapped(file, event),
                             role == FILE_BINARY ? KEEP_IF_ROOMY : KEEP_IF_POSSIBLE);
    if (role != FILE_BINARY)
        removed_files_watch(
            &session->keeper.removed,
            &(struct watched_file){file->held, file->pid, root, file->path, role == FILE_IMAGE});
    struct stat status;
    if (file->held >= 0 && fstat(file->held, &status) == 0)
        file->held_mtime = status.st_mtim;
}

static bool is_overwritten(const struct mapped_file *file) {
    struct stat status;
    return file->role == FILE_BINARY && file->held >= 0 && fstat(file->held, &status) == 0 &&
           memcmp(&status.st_mtim, &file->held_mtime, sizeof status.st_mtim) != 0;
}

bool mapped_file_superseded(const struct mapped_file *file, const struct session *session,
                            uint64_t time) {
    return is_overwritten(file) ||
           (file->replaced && session_latest(session, time) >= file->replaced);
}

int mapped_file_open(const struct mapped_file *file, const struct session *session,
                     enum doubt *doubt) {
    *doubt = file->replaced ? DOUBT_FILE_CHANGED : DOUBT_FILE_MISSING;
    if (file->replaced || removed_files_dropped(&session->keeper.removed, file->held))
        return -1;
    if (file->held >= 0 && !is_overwritten(file) &&
        (!file->build_id.size || has_build_id(file, file->held)))
        return fcntl(file->held, F_DUPFD_CLOEXEC, 0);
    int fd = -1;
    if (session->options.symfs)
        fd = try_tree(file, open(session->options.symfs, O_PATH | O_DIRECTORY | O_CLOEXEC), doubt);
    if (fd < 0 && file->root != AT_FDCWD)
        fd = try_path(file, file->root, file->path, ORIGINAL, doubt);
    /* Outside its namespace, a jitdump's path leads to the file of whoever has that pid here. */
    if (fd < 0 && (file->root == AT_FDCWD || file->role != FILE_JITDUMP))
        fd = try_path(file, AT_FDCWD, file->path, ORIGINAL, doubt);
    if (fd < 0)
        fd = try_daemon_tree(file, doubt);
    return fd < 0 ? try_build_id_cache(file, doubt) : fd;
}
