/* Keeps what ended processes leave behind within limits. It leaves their perf maps, which may
 * hold another writer's lines: proving otherwise would cost the host a pass over each journal. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "perfmap/base/buffer.h"
#include "perfmap/files/folder.h"
#include "perfmap/files/process.h"

/* A file that has just been made may not be locked yet. Each start does a bounded share. */
enum {
    GRACE_SECONDS = 60,
    MOST_REMOVED = 2000,
    MOST_SEEN = 20000
};

struct leftover {
    char name[128];
    uint64_t written_ns;
    uint64_t age_seconds;
    uint64_t bytes;
};

static bool is_ours(const char *name) {
    return fnmatch(PERFMAP_FILE_PREFIX "[0-9]*-*", name, 0) == 0 ||
           fnmatch("jit-[0-9]*.dump*", name, 0) == 0;
}

/* perf inject writes one beside the jitdump for each function. */
static bool is_injected(const char *name) {
    return fnmatch("jitted-[0-9]*-[0-9]*.so", name, 0) == 0;
}

static long pid_in(const char *name) {
    return strtol(name + strlen(PERFMAP_FILE_PREFIX), NULL, 10);
}

/* A folder of ours stands for the jitdump in it. */
static bool describe(int folder, const char *name, struct leftover *file) {
    struct stat status;
    if (strlen(name) >= sizeof file->name / 2 || !(is_ours(name) || is_injected(name)) ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    char *end = stpcpy(file->name, name);
    if (S_ISDIR(status.st_mode) && strlen(name) > strlen(PERFMAP_FILE_PREFIX)) {
        snprintf(end, sizeof file->name / 2, "/jit-%ld.dump", pid_in(name));
        if (fstatat(folder, file->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return false;
    }
    file->written_ns = timespec_ns(status.st_mtim);
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    file->age_seconds = (now_ns - smaller(now_ns, file->written_ns)) / NS_PER_SECOND;
    file->bytes = (uint64_t)status.st_blocks * 512;
    return S_ISREG(status.st_mode);
}

static void list_leftovers(DIR *folder, struct buffer *list) {
    for (const struct dirent *entry;
         list->size < MOST_SEEN * sizeof(struct leftover) && (entry = readdir(folder));) {
        struct leftover file = {0};
        if (describe(dirfd(folder), entry->d_name, &file))
            buffer_add(list, &file, sizeof file);
    }
}

static int newest_first(const void *a, const void *b) {
    const struct leftover *first = a, *second = b;
    return (first->written_ns < second->written_ns) - (first->written_ns > second->written_ns);
}

/* Injected files come by the thousand, so they have an allowance of their own. */
struct allowances {
    struct sweep_limits own, injected;
};

static struct allowances allowances_of(const struct sweep_limits *limits) {
    return (struct allowances){*limits, {limits->seconds, limits->bytes, SIZE_MAX}};
}

/* Takes the file out of what is left, and says whether it fitted. */
static bool allow(struct allowances *all, const struct leftover *file) {
    struct sweep_limits *left = is_injected(file->name) ? &all->injected : &all->own;
    bool fits = file->age_seconds <= left->seconds && file->bytes <= left->bytes && left->files;
    left->bytes -= smaller(left->bytes, file->bytes);
    left->files -= left->files > 0;
    return fits;
}

static void remove_leftover(int folder, struct leftover *file) {
    if (unlinkat(folder, file->name, 0) < 0)
        return;
    char *slash = strchr(file->name, '/');
    if (slash) {
        *slash = '\0';
        unlinkat(folder, file->name, AT_REMOVEDIR);
    }
}

/* What running processes use does not count. */
static void remove_excess(int folder, struct leftover *files, size_t count,
                          struct allowances left) {
    qsort(files, count, sizeof *files, newest_first);
    for (size_t i = 0, removed = 0; i < count && removed < MOST_REMOVED; i++) {
        if (!is_injected(files[i].name) && pm_file_is_used(folder, files[i].name))
            continue;
        if (!allow(&left, &files[i]) && files[i].age_seconds >= GRACE_SECONDS) {
            remove_leftover(folder, &files[i]);
            removed++;
        }
    }
}

void pm_folder_sweep(const char *path, const struct sweep_limits *limits) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    SCOPED_BUFFER list = {0};
    list_leftovers(folder, &list);
    struct leftover *files = (struct leftover *)list.bytes;
    size_t count = list.size / sizeof *files, fitting = 0;
    struct allowances left = allowances_of(limits);
    while (fitting < count && allow(&left, &files[fitting]))
        fitting++;
    if (fitting < count)
        remove_excess(dirfd(folder), files, count, allowances_of(limits));
    closedir(folder);
}
