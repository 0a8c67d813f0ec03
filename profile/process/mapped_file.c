#include "profile/process/mapped_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "perfmap/files/file_name.h"
#include "profile/code/find.h"

/* An overlay may put its layer's number into the upper bits of what stat reports. */
static bool has_inode(const struct mapped_file *file, int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 &&
           (!file->inode || (uint32_t)status.st_ino == (uint32_t)file->inode);
}

static bool has_build_id(const struct mapped_file *file, int fd) {
    struct build_id id = build_id_of_file(fd);
    return build_id_equal(&id, &file->build_id);
}

static bool is_recorded_file(const struct mapped_file *file, int fd) {
    if (file->is_image)
        return true;
    if (file->build_id.size)
        return has_build_id(file, fd);
    /* A rebuilt file often gets the inode number of the one that it replaces. */
    struct stat status;
    return has_inode(file, fd) && fstat(fd, &status) == 0 &&
           microseconds_of(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) <= file->mapped_by;
}

static int open_if_recorded(const struct mapped_file *file, int root, const char *path,
                            enum cause *cause) {
    int fd = open_regular_file(root, path, NULL, NULL);
    if (fd < 0 || is_recorded_file(file, fd))
        return fd;
    *cause = CAUSE_FILE_CHANGED;
    close(fd);
    return -1;
}

static int keep_if_same_inode(const struct mapped_file *file, int fd) {
    if (fd < 0 || has_inode(file, fd))
        return fd;
    close(fd);
    return -1;
}

static int open_while_mapped(const struct mapped_file *file, uint64_t start) {
    enum cause unused;
    int fd = keep_if_same_inode(file, open_if_recorded(file, file->root, file->path, &unused));
    if (fd >= 0)
        return fd;
    /* It was deleted or replaced, as by an upgrade, or is a draft that has yet to get its name. The
     * process may still lead to it. */
    bool path_may_differ = file->root != AT_FDCWD || file->is_image;
    g_autoptr(GArray) mappings = process_mappings(file->pid, NULL);
    const struct process_mapping *mapping = mapping_covering(mappings, start);
    if (!mapping || mapping->start != start || !(mapping->deleted || path_may_differ))
        return -1;
    return keep_if_same_inode(file, process_open_mapped(file->pid, mapping, NULL));
}

/* When the file now at the path was made, if that was during a saved recording and after the
 * mapping; else 0. Its status time is of no use: perf's cache links to it. */
static int64_t replacement_time(const struct mapped_file *file,
                                const struct recording_clock *clock) {
    struct file_times times;
    if (!clock->began || !file_times_at(AT_FDCWD, file->path, &times))
        return 0;
    int64_t made = MAX(times.born, times.written);
    bool while_recording =
        made > file->mapped_by && made <= recording_clock_latest(clock, clock->last_sample);
    return while_recording ? made : 0;
}

void mapped_file_init(struct mapped_file *file, const struct recording_clock *clock,
                      const struct task_event *event, int root) {
    enum file_kind kind = pm_file_name_parse(event->text).kind;
    *file = (struct mapped_file){
        .path = g_strdup(event->text),
        .is_image = kind == FILE_IMAGE,
        .pid = event->pid,
        .root = root,
        .inode = event->map.inode,
        .build_id = event->map.build_id,
        .mapped_by = recording_clock_latest(clock, event->time),
        .held = -1,
    };
    /* `perf inject` writes these after the recording, and then its own copy of that. */
    if (kind == FILE_INJECTED)
        file->mapped_by = MAX(file->mapped_by, clock->saved_by);
    if (event->map.identified_late && !file->is_image && root == AT_FDCWD)
        file->replaced = replacement_time(file, clock);
    if (!clock->live || *file->path != '/')
        return;
    /* A program or a library will most likely stay at its path. */
    file->held = hold_descriptor(open_while_mapped(file, event->map.start),
                                 file->is_image ? HOLD_IF_POSSIBLE : HOLD_IF_ROOMY);
    struct stat status;
    if (file->held >= 0 && fstat(file->held, &status) == 0)
        file->held_mtime = status.st_mtim;
}

void mapped_file_clear(struct mapped_file *file) {
    close_held_file(file->held);
    g_free(file->path);
}

static bool is_overwritten(const struct mapped_file *file) {
    struct stat status;
    return !file->is_image && file->held >= 0 && fstat(file->held, &status) == 0 &&
           memcmp(&status.st_mtim, &file->held_mtime, sizeof status.st_mtim) != 0;
}

static bool is_still_at_path(const struct mapped_file *file) {
    enum cause unused;
    int fd = open_if_recorded(file, file->root, file->path, &unused);
    close_if_open(fd);
    return fd >= 0;
}

bool mapped_file_superseded(const struct mapped_file *file, const struct recording_clock *clock,
                            uint64_t time) {
    /* Only a descriptor keeps the inode number from being used again. */
    if (clock->live && file->held < 0 && !file->is_image && *file->path == '/')
        return !is_still_at_path(file);
    return is_overwritten(file) ||
           (file->replaced && recording_clock_latest(clock, time) >= file->replaced);
}

int mapped_file_open(const struct mapped_file *file, enum cause *cause) {
    *cause = file->replaced ? CAUSE_FILE_CHANGED : CAUSE_FILE_MISSING;
    if (file->replaced)
        return -1;
    if (file->held >= 0 && !is_overwritten(file) &&
        (!file->build_id.size || has_build_id(file, file->held)))
        return fcntl(file->held, F_DUPFD_CLOEXEC, 0);
    int fd = open_if_recorded(file, file->root, file->path, cause);
    if (fd < 0 && file->root != AT_FDCWD)
        fd = open_if_recorded(file, AT_FDCWD, file->path, cause);
    /* Only our own files are taken from the daemon's copies: nobody can know their names ahead. */
    if (fd < 0 && file->is_image)
        fd = open_in_symfs(file->pid, file->path);
    if (fd >= 0 || !file->build_id.size)
        return fd;
    g_autofree char *cached = build_id_cache_path(&file->build_id, "elf");
    return open_if_recorded(file, AT_FDCWD, cached, cause);
}
