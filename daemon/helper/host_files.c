#include "daemon/helper/host_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <stubscope/journal.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/notice.h"
#include "base/paths.h"
#include "base/temporary.h"
#include "daemon/privileges.h"

#define NEW_FILE (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)

static bool log_failure(const char *path, pid_t pid) {
    notice("cannot write %s: %s; process %d may have no names once it has exited", path,
           g_strerror(errno), pid);
    return false;
}

bool make_host_map(const struct helper_request *request, int socket) {
    const struct producer_identity *producer = &request->producer;
    g_autofree char *path =
        file_path("/tmp", (struct file_name){FILE_PERF_MAP, .pid = producer->pid});
    if (!act_as_user(producer->owner, producer->group))
        return log_failure(path, producer->pid);
    if (request->replace)
        unlink(path);
    int fd = open(path, NEW_FILE, 0600);
    if (fd < 0)
        return (request->replace || errno != EEXIST) && log_failure(path, producer->pid);
    send_report(socket, &(struct helper_report){.kind = HELPER_FILE}, fd);
    return true;
}

/* Closes the parent. Never follows a link, or enters a folder that somebody else put there. */
static int enter_own_folder(int parent, const char *name) {
    mkdirat(parent, name, 0700);
    int folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder < 0)
        return -1;
    close(parent);
    if (strcmp(name, "..") != 0 && fstat(folder, &status) == 0 && status.st_uid == geteuid())
        return folder;
    errno = EACCES;
    return -1;
}

static bool has_room_for(int source, int target) {
    struct stat status;
    errno = ENOSPC;
    return fstat(source, &status) == 0 &&
           disk_has_room(target, (size_t)status.st_blocks * S_BLKSIZE);
}

/* Keeps the holes, which are most of an image. Fails with EFBIG for more data than `max_bytes`. */
static bool copy_sparse(int source, int target, uint64_t max_bytes) {
    off_t size = lseek(source, 0, SEEK_END);
    for (off_t at = 0; (at = lseek(source, at, SEEK_DATA)) >= 0;) {
        off_t end = lseek(source, at, SEEK_HOLE);
        if (end <= at || (uint64_t)(end - at) > max_bytes) {
            errno = EFBIG;
            return false;
        }
        max_bytes -= (uint64_t)(end - at);
        if (lseek(target, at, SEEK_SET) < 0)
            return false;
        while (at < end)
            if (sendfile(target, source, &at, (size_t)(end - at)) <= 0)
                return false;
    }
    return errno == ENXIO && ftruncate(target, size) == 0;
}

/* A running process's journal is copied as stopped: if no later copy follows, readers then trust it
 * only up to its last record. */
static bool mark_unfinished_journal(int target, const struct helper_request *request) {
    uint32_t flags = PERFMAP_JOURNAL_STOPPED;
    return request->final || pm_file_name_parse(request->path).kind != FILE_JOURNAL ||
           pwrite(target, &flags, sizeof flags, offsetof(struct perfmap_journal_header, flags)) > 0;
}

static bool copy_into(int folder, const char *name, int source,
                      const struct helper_request *request) {
    g_autofree char *draft = g_strconcat(name, PERFMAP_DRAFT_SUFFIX, NULL);
    unlinkat(folder, draft, 0);
    int target = openat(folder, draft, NEW_FILE, 0600);
    if (target >= 0 && has_room_for(source, target) &&
        copy_sparse(source, target, request->max_bytes) &&
        mark_unfinished_journal(target, request) && renameat(folder, draft, folder, name) == 0)
        return true;
    int cause = errno;
    unlinkat(folder, draft, 0);
    errno = cause;
    return false;
}

bool copy_to_symfs(const struct helper_request *request, int source) {
    const struct producer_identity *producer = &request->producer;
    g_autofree char *tree = file_path("/tmp", (struct file_name){FILE_SYMFS, .pid = producer->pid});
    g_autofree char *path = g_build_filename(tree, request->path, NULL);
    if (!act_as_user(producer->owner, producer->group))
        return log_failure(path, producer->pid);
    g_auto(GStrv) parts = g_strsplit(path + strlen("/tmp/"), "/", -1);
    int folder = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    GStrv part = parts;
    for (; folder >= 0 && part[1]; part++)
        folder = enter_own_folder(folder, *part);
    if (folder < 0 || !copy_into(folder, *part, source, request))
        return log_failure(path, producer->pid);
    return true;
}
