/* Keeps what ended processes leave behind within limits. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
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

/* The perf map goes with the journal, unless its pid has been used since. */
static void remove_perf_map(const struct leftover *journal) {
    long pid = pid_in(journal->name);
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/tmp/perf-%ld.map", pid);
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        timespec_ns(status.st_mtim) <= journal->written_ns + NS_PER_SECOND &&
        kill((pid_t)pid, 0) < 0 && errno == ESRCH)
        unlink(path);
}

void pm_folder_sweep(const char *path, const struct sweep_limits *limits) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    SCOPED_BUFFER list = {0};
    list_leftovers(folder, &list);
    struct leftover *files = (struct leftover *)list.bytes;
    size_t count = list.size / sizeof *files;
    if (count)
        qsort(files, count, sizeof *files, newest_first);

    uint64_t now_ns = clock_ns(CLOCK_REALTIME), bytes = 0;
    for (size_t i = 0, seen = 0, removed = 0; i < count && removed < MOST_REMOVED; i++) {
        uint64_t age = (now_ns - smaller(now_ns, files[i].written_ns)) / NS_PER_SECOND;
        bytes += files[i].bytes;
        /* Injected files come by the thousand, and must not push out the rest. */
        bool too_many = !is_injected(files[i].name) && ++seen > limits->files;
        if (age < GRACE_SECONDS || (age <= limits->seconds && bytes <= limits->bytes && !too_many))
            continue;
        if (pm_file_is_used(dirfd(folder), files[i].name)) {
            bytes -= files[i].bytes;
        } else if (unlinkat(dirfd(folder), files[i].name, 0) == 0) {
            removed++;
            if (fnmatch(PERFMAP_FILE_PREFIX "*" PERFMAP_JOURNAL_SUFFIX, files[i].name, 0) == 0)
                remove_perf_map(&files[i]);
            char *slash = strchr(files[i].name, '/');
            if (slash) {
                *slash = '\0';
                unlinkat(dirfd(folder), files[i].name, AT_REMOVEDIR);
            }
        }
    }
    closedir(folder);
}
