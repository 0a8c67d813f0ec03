/* Keeps what ended processes leave behind within limits. It leaves their perf maps, which may
 * hold another writer's lines: proving otherwise would cost the host a pass over each journal. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "perfmap/base/buffer.h"
#include "perfmap/base/clock.h"
#include "perfmap/files/folder.h"
#include "perfmap/files/leftover.h"

#define SWEEP_STAMP ".swept"

/* A file that has just been made may not be locked yet. Each start does a bounded share. */
enum {
    GRACE_SECONDS = 60,
    MOST_REMOVED = 2000,
    MOST_SEEN = 20000,
    FEW_FILES = 32
};

struct candidate {
    struct leftover file; /* its path is set after sorting */
    char path[2 * sizeof(struct file_name_text)];
};

/* A jitdump's folder stands for the jitdump in it. */
static bool find(int folder, const char *entry, struct candidate *out) {
    struct file_name name = pm_file_name_parse(entry);
    if (name.kind == FILE_OTHER || name.kind == FILE_PERF_MAP || name.kind == FILE_SYMFS)
        return false;
    char *end = stpcpy(out->path, entry);
    if (!pm_leftover_find(folder, out->path, &out->file) || out->file.name.kind == FILE_OTHER)
        return false;
    if (name.kind != FILE_JITDUMP_FOLDER)
        return true;
    name.kind = FILE_JITDUMP;
    sprintf(end, "/%s", pm_file_name_format(name).text);
    return pm_leftover_find(folder, out->path, &out->file);
}

static int newest_first(const void *a, const void *b) {
    uint64_t first = timespec_ns(((const struct candidate *)a)->file.status.st_mtim);
    uint64_t second = timespec_ns(((const struct candidate *)b)->file.status.st_mtim);
    return (first < second) - (first > second);
}

/* What is left of the limits. Injected files come by the thousand, so they are counted apart. */
struct budget {
    int64_t cutoff_ns;
    struct sweep_limits own, injected;
};

static int64_t seconds_ago(uint64_t seconds) {
    uint64_t now = clock_ns(CLOCK_REALTIME) / NS_PER_SECOND;
    return (int64_t)((now - smaller(now, seconds)) * NS_PER_SECOND);
}

/* Charges the file to the budget, and says whether it fitted. */
static bool charge(struct budget *budget, const struct leftover *file) {
    struct sweep_limits *left = file->name.kind == FILE_INJECTED ? &budget->injected : &budget->own;
    bool fits = !leftover_is_old(file, budget->cutoff_ns) && leftover_bytes(file) <= left->bytes &&
                left->files;
    left->bytes -= smaller(left->bytes, leftover_bytes(file));
    left->files -= left->files > 0;
    return fits;
}

static void remove_with_folder(struct candidate *candidate) {
    char *slash = strchr(candidate->path, '/');
    if (unlinkat(candidate->file.folder, candidate->path, 0) == 0 && slash) {
        *slash = '\0';
        unlinkat(candidate->file.folder, candidate->path, AT_REMOVEDIR);
    }
}

/* What running processes use is not charged. False if some is left for the next start. */
static bool remove_excess(struct candidate *all, size_t count, struct budget budget) {
    int64_t grace_ns = seconds_ago(GRACE_SECONDS);
    qsort(all, count, sizeof *all, newest_first);
    size_t removed = 0;
    for (size_t i = 0; i < count && removed < MOST_REMOVED; i++) {
        struct leftover *file = &all[i].file;
        file->path = all[i].path;
        if (file->name.kind != FILE_INJECTED && pm_leftover_is_used(file))
            continue;
        if (!charge(&budget, file) && leftover_can_go(file, grace_ns)) {
            remove_with_folder(&all[i]);
            removed++;
        }
    }
    return removed < MOST_REMOVED;
}

/* A sweep looks at every file, so one of a large folder leaves a stamp that spares the next starts.
 * What was made since then is too young to go. */
static bool was_just_swept(int folder) {
    struct stat stamp;
    return fstatat(folder, SWEEP_STAMP, &stamp, AT_SYMLINK_NOFOLLOW) == 0 &&
           clock_ns(CLOCK_REALTIME) - timespec_ns(stamp.st_mtim) < GRACE_SECONDS * NS_PER_SECOND;
}

void pm_folder_sweep(const char *path, const struct sweep_limits *limits) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    if (was_just_swept(dirfd(folder))) {
        closedir(folder);
        return;
    }
    const struct budget whole = {
        seconds_ago(limits->seconds), *limits, {.bytes = limits->bytes, .files = SIZE_MAX}};
    struct budget left = whole;
    SCOPED_BUFFER list = {0};
    struct candidate found;
    bool all_fit = true;
    for (const struct dirent *entry;
         list.size < MOST_SEEN * sizeof found && (entry = readdir(folder));) {
        if (find(dirfd(folder), entry->d_name, &found)) {
            all_fit &= charge(&left, &found.file);
            buffer_add(&list, &found, sizeof found);
        }
    }
    size_t count = list.size / sizeof found;
    bool finished =
        all_fit || !count || remove_excess((struct candidate *)list.bytes, count, whole);
    unlinkat(dirfd(folder), SWEEP_STAMP, 0);
    if (finished && count > FEW_FILES)
        close(openat(dirfd(folder), SWEEP_STAMP, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    closedir(folder);
}
