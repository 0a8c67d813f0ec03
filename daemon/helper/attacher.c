#include "daemon/helper/attacher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "bpf/code_probes.h"
#include "perfmap/files/descriptor.h"

/* Processes that started before an upgrade still run the old file. */
#define MAX_OLD_FILES 8
#define FILE_IS_WHOLE (IN_CLOSE_WRITE | IN_MOVED_TO | IN_Q_OVERFLOW)

enum target_kind {
    TARGET_LIBRARY,
    TARGET_AGENT, /* need not exist */
    TARGET_OTHER, /* may come and go with the folders above it, as a deployed program does */
};

struct target {
    char *path;
    char *mapped_path; /* without links among its folders */
    enum target_kind kind;
    bool error_logged;
};

struct attached_file {
    int fd;
    struct stat status;
    /* As /proc/PID/maps shows it, which on btrfs and overlayfs is not what stat says. */
    dev_t mapped_device;
    uint64_t mapped_inode;
    struct code_probes probes;
};

struct attacher {
    struct code_events_bpf *program;
    GArray *targets;
    GPtrArray *files; /* the one that a target last led to comes last */
    int inotify;
};

static void detach(void *element) {
    struct attached_file *file = element;
    code_probes_detach(&file->probes);
    close(file->fd);
    g_free(file);
}

static void read_mapped_identity(struct attached_file *file) {
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file->fd, 0);
    g_autoptr(GArray) mappings = process_mappings(getpid(), NULL);
    const struct process_mapping *mapping = mapping_covering(mappings, (uintptr_t)page);
    if (mapping) {
        file->mapped_device = mapping->device;
        file->mapped_inode = mapping->inode;
    }
    munmap(page, 1);
}

static bool mark_current(struct attacher *attacher, const struct stat *status) {
    for (unsigned i = 0; i < attacher->files->len; i++) {
        const struct attached_file *file = attacher->files->pdata[i];
        if (same_file(&file->status, status)) {
            g_ptr_array_add(attacher->files, g_ptr_array_steal_index(attacher->files, i));
            return true;
        }
    }
    return false;
}

/* False without an error where the file is attached already. */
static bool attach(struct attacher *attacher, const char *path, GError **error) {
    struct attached_file file = {0};
    file.fd = open_regular_file(AT_FDCWD, path, &file.status, error);
    if (file.fd < 0)
        return false;
    bool is_known = mark_current(attacher, &file.status);
    if (is_known || !code_probes_attach(&file.probes, attacher->program, file.fd)) {
        if (!is_known)
            fail_with(error, ERROR_SYSTEM, "cannot attach to %s: %s", path,
                      errno == ENOENT || errno == EBADF ? "it does not hold libperfmap"
                                                        : g_strerror(errno));
        close(file.fd);
        return false;
    }
    read_mapped_identity(&file);
    g_ptr_array_add(attacher->files, g_memdup2(&file, sizeof file));
    return true;
}

static void watch_folder_of(const struct attacher *attacher, const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    inotify_add_watch(attacher->inotify, folder, FILE_IS_WHOLE | IN_CREATE | IN_MODIFY);
}

/* From the root down, so that each folder either exists already or will raise an event. */
static void watch_ancestors(const struct attacher *attacher, const char *path) {
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        g_autofree char *folder = g_strndup(path, (size_t)(slash - path) + 1);
        inotify_add_watch(attacher->inotify, folder, IN_CREATE | IN_MOVED_TO | IN_MASK_ADD);
    }
}

static bool attach_targets(struct attacher *attacher, bool log_errors) {
    bool attached = false;
    for (unsigned i = 0; i < attacher->targets->len; i++) {
        struct target *target = &g_array_index(attacher->targets, struct target, i);
        g_autofree char *real_path = realpath(target->path, NULL);
        if (target->kind == TARGET_OTHER)
            watch_ancestors(attacher, target->path);
        watch_folder_of(attacher, target->path);
        if (real_path)
            watch_folder_of(attacher, real_path);
        g_autoptr(GError) error = NULL;
        attached |= attach(attacher, target->path, &error);
        bool should_log = error && log_errors && target->kind != TARGET_AGENT;
        if (should_log && !target->error_logged)
            notice("%s; trying again when it changes", error->message);
        target->error_logged = error && (target->error_logged || should_log);
    }
    while (attacher->files->len > attacher->targets->len + MAX_OLD_FILES)
        g_ptr_array_remove_index(attacher->files, 0);
    return attached;
}

/* A probe is an offset in an inode: left on a file that was written over, it would damage code. */
static void detach_overwritten(struct attacher *attacher) {
    for (unsigned i = attacher->files->len; i-- > 0;) {
        const struct attached_file *file = attacher->files->pdata[i];
        struct stat now;
        if (fstat(file->fd, &now) < 0 || now.st_size != file->status.st_size ||
            now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec)
            g_ptr_array_remove_index(attacher->files, i);
    }
}

bool attacher_follow_changes(struct attacher *attacher) {
    _Alignas(struct inotify_event) char events[4096];
    ssize_t size = read(attacher->inotify, events, sizeof events);
    uint32_t seen = 0;
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const struct inotify_event *)(events + at);
        seen |= event->mask;
        at += (ssize_t)(sizeof *event + event->len);
    }
    detach_overwritten(attacher);
    /* What was just created is a link, or else still empty, so a failure is no error. */
    return seen & (FILE_IS_WHOLE | IN_CREATE) && attach_targets(attacher, seen & FILE_IS_WHOLE);
}

/* Links are not resolved: one may be changed later, or be a container's /proc/PID/root. */
static char *absolute_path(const char *path) {
    g_autofree char *here = g_get_current_dir();
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(here, path, NULL);
}

static void add_target(struct attacher *attacher, const char *path, enum target_kind kind) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *real_folder = realpath(folder, NULL);
    g_autofree char *name = g_path_get_basename(path);
    struct target target = {
        .path = absolute_path(path),
        .mapped_path = g_build_filename(real_folder ? real_folder : folder, name, NULL),
        .kind = kind,
    };
    g_array_append_val(attacher->targets, target);
}

struct attacher *attacher_new(const struct attach_options *options, int maps[CODE_RING_MAPS],
                              GError **error) {
    struct code_events_bpf *program = code_probes_load(options->ring_bytes, maps, error);
    if (!program)
        return NULL;
    struct attacher *attacher = g_new(struct attacher, 1);
    *attacher = (struct attacher){
        .program = program,
        .targets = g_array_new(FALSE, FALSE, sizeof(struct target)),
        .files = g_ptr_array_new_with_free_func(detach),
        .inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
    };
    if (attacher->inotify < 0)
        notice("cannot watch the library with inotify: %s; restart the daemon after an upgrade",
               g_strerror(errno));
    if (!attach(attacher, options->library, error))
        return NULL;
    add_target(attacher, options->library, TARGET_LIBRARY);
    add_target(attacher, options->agent, TARGET_AGENT);
    for (GStrv path = options->others; path && *path; path++)
        add_target(attacher, *path, TARGET_OTHER);
    attach_targets(attacher, true);
    return attacher;
}

int attacher_changes_fd(const struct attacher *attacher) {
    return attacher->inotify;
}

bool attacher_covers(const struct attacher *attacher, const struct process_mapping *mapping) {
    for (unsigned i = 0; mapping->inode && i < attacher->files->len; i++) {
        const struct attached_file *file = attacher->files->pdata[i];
        if (file->mapped_device == mapping->device && file->mapped_inode == mapping->inode)
            return true;
    }
    /* libperfmap.so.0 begins the name of every version behind it. */
    for (unsigned i = 0; mapping->deleted && i < attacher->targets->len; i++)
        if (g_str_has_prefix(mapping->path,
                             g_array_index(attacher->targets, struct target, i).mapped_path))
            return true;
    return false;
}
