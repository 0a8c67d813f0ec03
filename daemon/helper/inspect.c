#include "daemon/helper/inspect.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "daemon/privileges.h"
#include "perfmap/files/descriptor.h"

/* What the BPF program would say of it. */
static struct producer_identity identity_of(pid_t pid, const struct process_identity *process) {
    uid_t user = process->real_user;
    bool may_trace = process->effective_user == user && process->saved_user == user &&
                     process->proc_owner == user;
    struct producer_identity identity = {
        .pid = pid,
        .inner_pid = process->inner_pid,
        .start_ticks = process->start_ticks,
        .start_stack = process->start_stack,
        .clock_offset = process->clock.monotonic,
        .user = user,
        .owner = may_trace ? user : 0,
        .group = may_trace ? process->effective_group : 0,
    };
    g_strlcpy(identity.command, process->name, sizeof identity.command);
    return identity;
}

/* A forked child still maps its parent's journal. */
static bool is_own_journal(const char *path, pid_t inner_pid) {
    return pid_in_path(path, FILE_JOURNAL) == inner_pid;
}

static void scan_process(pid_t pid, const struct attacher *attacher, int socket) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    bool covered = false;
    for (unsigned i = 0; mappings && i < mappings->len && !covered; i++)
        covered = attacher_covers(attacher, &g_array_index(mappings, struct process_mapping, i));
    struct process_identity process;
    if (!covered || !process_identify(pid, &process, NULL))
        return;
    struct helper_report found = {.kind = HELPER_PROCESS, .producer = identity_of(pid, &process)};
    for (unsigned i = 0; i < mappings->len; i++) {
        const char *path = g_array_index(mappings, struct process_mapping, i).path;
        if (is_own_journal(path, process.inner_pid)) {
            send_report(socket, &found, -1);
            return;
        }
    }
}

bool scan_processes(const struct attacher *attacher, int socket) {
    g_autoptr(GArray) pids = all_processes();
    for (unsigned i = 0; i < pids->len; i++)
        scan_process(g_array_index(pids, pid_t, i), attacher, socket);
    return true;
}

static bool shares_our_tmp(int root) {
    int tmp = open_in_root(root, "/tmp");
    struct stat theirs, ours;
    return fstat(tmp, &theirs) == 0 && stat("/tmp", &ours) == 0 && same_file(&theirs, &ours);
}

/* The daemon reads these files in its event loop, so a read must never block. That rules out FUSE,
 * and the files of /proc and the like, which have no size. */
static int open_published(int root, const char *path, uid_t user) {
    struct stat status;
    struct statfs file_system;
    int fd = open_regular_file(root, path, &status, NULL);
    if (fd < 0 || (status.st_uid == user && status.st_size > 0 && fstatfs(fd, &file_system) == 0 &&
                   file_system.f_type != FUSE_SUPER_MAGIC))
        return fd;
    close(fd);
    return -1;
}

struct inspection {
    struct process_identity process;
    GArray *mappings;
    int root;
    char *root_path; /* the kernel writes a chroot's paths from our root, so with this in front */
    bool in_container;
};

static void report_files(const struct inspection *seen, int socket) {
    g_autoptr(GHashTable) reported = g_hash_table_new(g_str_hash, g_str_equal);
    size_t prefix = strcmp(seen->root_path, "/") == 0 ? 0 : strlen(seen->root_path);
    for (unsigned i = 0; i < seen->mappings->len; i++) {
        char *path = g_array_index(seen->mappings, struct process_mapping, i).path;
        if (strncmp(path, seen->root_path, prefix) == 0 && path[prefix] == '/')
            path += prefix;
        bool wanted = is_own_journal(path, seen->process.inner_pid) ||
                      (seen->in_container && pid_in_path(path, FILE_IMAGE));
        if (!wanted || g_hash_table_size(reported) == HELPER_MAX_FILES ||
            !g_hash_table_add(reported, path))
            continue;
        struct helper_report report = {.kind = HELPER_FILE};
        g_strlcpy(report.text, path, sizeof report.text);
        send_report(socket, &report,
                    open_published(seen->root, path, seen->process.effective_user));
    }
}

static bool report_gone(const struct producer_identity *expected, int socket) {
    uint64_t theirs = expected->mount_namespace, host = process_namespace(1, "mnt");
    bool own_mounts =
        theirs && host && theirs != host && theirs != process_namespace(OWN_PROCESS, "mnt");
    struct helper_report gone = {
        .kind = HELPER_GONE,
        .in_container = own_mounts || expected->pid != expected->inner_pid,
    };
    send_report(socket, &gone, -1);
    return true;
}

bool inspect_process(const struct producer_identity *expected, int socket) {
    pid_t pid = expected->pid;
    g_autofree char *root_path = process_read_link(process_live_thread(pid), "root");
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    struct inspection seen = {
        .mappings = mappings, .root = process_open_root(pid, NULL), .root_path = root_path};
    /* Last: if it is still the same program, all that was read before is that program's. */
    if (!process_identify(pid, &seen.process, NULL))
        return report_gone(expected, socket);
    /* An exiting process has no stack, and one that we may not inspect shows none. */
    if (!seen.process.start_stack)
        return mappings && !mappings->len && report_gone(expected, socket);
    struct helper_report report = {.kind = HELPER_PROCESS,
                                   .producer = identity_of(pid, &seen.process)};
    if (!same_producer(&report.producer, expected))
        return report_gone(expected, socket);
    if (!mappings || seen.root < 0 || !root_path ||
        !act_as_user(seen.process.effective_user, seen.process.effective_group))
        return false;

    seen.in_container = seen.process.inner_pid != pid || !shares_our_tmp(seen.root);
    report.in_container = seen.in_container;
    send_report(socket, &report, -1);
    report_files(&seen, socket);
    return true;
}
