#include "daemon/helper/inspect.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/journal.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "daemon/privileges.h"
#include "base/file.h"

#define STAT_START_STACK 25 /* the field of /proc/PID/stat, from 0 at the state */

struct process {
    struct producer_identity identity;
    uid_t user; /* whose rights open its files */
    gid_t group;
};

static char *proc_path(pid_t pid, const char *name) {
    return g_strdup_printf("/proc/%d/%s", pid, name);
}

static bool read_stat(pid_t thread, struct producer_identity *identity) {
    g_autofree char *path = proc_path(thread, "stat");
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    const char *name = strchr(text, '(');
    char *name_end = strrchr(text, ')');
    if (!name || !name_end)
        return false;
    *name_end = '\0';
    g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", -1);
    if (g_strv_length(fields) <= STAT_START_STACK)
        return false;
    if (thread == identity->pid)
        g_strlcpy(identity->command, name + 1, sizeof identity->command);
    identity->start_stack = strtoull(fields[STAT_START_STACK], NULL, 10);
    return true;
}

static bool read_users(pid_t thread, struct process *process) {
    g_autofree char *path = proc_path(thread, "status");
    g_autofree char *text = NULL;
    struct stat status;
    if (!g_file_get_contents(path, &text, NULL, NULL) || stat(path, &status) < 0)
        return false;
    char *users = strstr(text, "\nUid:");
    char *groups = strstr(text, "\nGid:");
    if (!users || !groups)
        return false;
    uid_t real = (uid_t)strtoul(users + strlen("\nUid:"), &users, 10);
    process->user = (uid_t)strtoul(users, &users, 10);
    uid_t saved = (uid_t)strtoul(users, NULL, 10);
    strtoul(groups + strlen("\nGid:"), &groups, 10);
    process->group = (gid_t)strtoul(groups, NULL, 10);
    process->identity.user = real;
    /* The files in /proc of a process that may not be dumped are root's. */
    if (real == process->user && saved == process->user && status.st_uid == process->user) {
        process->identity.owner = process->user;
        process->identity.group = process->group;
    }
    return true;
}

static bool read_process(pid_t pid, struct process *process) {
    struct process_identity known;
    if (!process_identify(pid, &known, NULL))
        return false;
    *process = (struct process){.identity = {.pid = pid,
                                             .inner_pid = known.inner_pid,
                                             .start_ticks = known.start_ticks,
                                             .clock_offset = known.clock.monotonic}};
    pid_t thread = process_live_thread(pid);
    return read_users(thread, process) && read_stat(pid, &process->identity) &&
           (thread == pid || read_stat(thread, &process->identity));
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_named(const char *path, const char *suffix) {
    return g_str_has_prefix(last_part(path), PERFMAP_FILE_PREFIX) && g_str_has_suffix(path, suffix);
}

/* 0 for any other file, and so for the parent's journal that a forked child still maps. */
static uint64_t own_journal_id(const char *path, pid_t inner_pid) {
    if (!is_named(path, PERFMAP_JOURNAL_SUFFIX))
        return 0;
    char *rest;
    long pid = strtol(last_part(path) + strlen(PERFMAP_FILE_PREFIX), &rest, 10);
    return pid == inner_pid && *rest == '-' ? strtoull(rest + 1, NULL, 16) : 0;
}

static void scan_process(pid_t pid, const struct attacher *attacher, int socket) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    bool covered = false;
    for (unsigned i = 0; mappings && i < mappings->len && !covered; i++)
        covered = attacher_covers(attacher, &g_array_index(mappings, struct process_mapping, i));
    struct process process;
    if (!covered || !read_process(pid, &process))
        return;
    for (unsigned i = 0; i < mappings->len; i++) {
        if (own_journal_id(g_array_index(mappings, struct process_mapping, i).path,
                           process.identity.inner_pid)) {
            struct helper_report found = {.kind = HELPER_PROCESS, .producer = process.identity};
            send_report(socket, &found, -1);
            return;
        }
    }
}

bool scan_processes(const struct attacher *attacher, int socket) {
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));)
        if (g_ascii_isdigit(*name))
            scan_process((pid_t)strtol(name, NULL, 10), attacher, socket);
    return true;
}

static bool shares_our_tmp(int root) {
    int tmp = open_in_root(root, "/tmp");
    struct stat theirs, ours;
    return fstat(tmp, &theirs) == 0 && stat("/tmp", &ours) == 0 && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

/* The daemon reads what we pass it on its one thread, so that must not be able to stall: not a file
 * of the kernel's, which has no size, and not one that a user's own program serves. */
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

struct view {
    struct process process;
    GArray *mappings;
    int root;
    char *root_path; /* the kernel writes a chroot's paths from our root, so with this in front */
    bool foreign;
};

static void report_files(const struct view *view, int socket) {
    g_autoptr(GHashTable) reported = g_hash_table_new(g_str_hash, g_str_equal);
    size_t prefix = strcmp(view->root_path, "/") == 0 ? 0 : strlen(view->root_path);
    for (unsigned i = 0; i < view->mappings->len; i++) {
        char *path = g_array_index(view->mappings, struct process_mapping, i).path;
        if (strncmp(path, view->root_path, prefix) == 0 && path[prefix] == '/')
            path += prefix;
        uint64_t journal_id = own_journal_id(path, view->process.identity.inner_pid);
        bool wanted = journal_id || (view->foreign && is_named(path, PERFMAP_IMAGE_SUFFIX));
        if (!wanted || g_hash_table_size(reported) == HELPER_MAX_FILES ||
            !g_hash_table_add(reported, path))
            continue;
        struct helper_report report = {.kind = HELPER_FILE, .journal_id = journal_id};
        g_strlcpy(report.text, path, sizeof report.text);
        send_report(socket, &report, open_published(view->root, path, view->process.user));
    }
}

static bool report_gone(const struct producer_identity *expected, int socket) {
    struct stat host, own;
    bool own_mounts = stat("/proc/1/ns/mnt", &host) == 0 && stat("/proc/self/ns/mnt", &own) == 0 &&
                      expected->mount_namespace && expected->mount_namespace != host.st_ino &&
                      expected->mount_namespace != own.st_ino;
    struct helper_report gone = {
        .kind = HELPER_GONE,
        .foreign = own_mounts || expected->pid != expected->inner_pid,
    };
    send_report(socket, &gone, -1);
    return true;
}

bool inspect_process(const struct producer_identity *expected, int socket) {
    pid_t pid = expected->pid;
    g_autofree char *root_link = proc_path(process_live_thread(pid), "root");
    g_autofree char *root_path = g_file_read_link(root_link, NULL);
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    struct view view = {
        .mappings = mappings, .root = process_open_root(pid, NULL), .root_path = root_path};
    /* Last, so that it vouches for all that was read before it. */
    if (!read_process(pid, &view.process))
        return report_gone(expected, socket);
    /* An exiting process has no stack, and one that we may not look at shows none. */
    if (!view.process.identity.start_stack)
        return !mappings || mappings->len ? false : report_gone(expected, socket);
    if (!same_producer(&view.process.identity, expected))
        return report_gone(expected, socket);
    if (!mappings || view.root < 0 || !root_path ||
        !act_as_user(view.process.user, view.process.group))
        return false;

    view.foreign = view.process.identity.inner_pid != pid || !shares_our_tmp(view.root);
    struct helper_report report = {
        .kind = HELPER_PROCESS, .producer = view.process.identity, .foreign = view.foreign};
    send_report(socket, &report, -1);
    report_files(&view, socket);
    return true;
}
