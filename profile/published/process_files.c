#include "profile/published/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "profile/error.h"
#include "profile/published/jitdump_records.h"
#include "profile/published/journal_reader.h"

/* File times come from a clock that lags by up to one timer tick. */
#define FILE_TIME_LAG_US 10000

static int fail_to_open(const char *path, const char *reason, GError **error) {
    g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM, "cannot open %s: %s", path, reason);
    return -1;
}

int process_open_root(pid_t pid, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/root", process_live_thread(pid));
    int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root >= 0 ? root : fail_to_open(path, g_strerror(errno), error);
}

int open_in_root(int root, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return root == AT_FDCWD ? open(path, O_PATH | O_CLOEXEC)
                            : (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

int open_regular_file(int root, const char *path, struct stat *status, GError **error) {
    /* Merely opening a device can act on it, so look at the file before opening it for real. */
    int handle = open_in_root(root, path);
    if (handle < 0)
        return fail_to_open(path, g_strerror(errno), error);
    bool regular = fstat(handle, status) == 0 && S_ISREG(status->st_mode);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
    int fd = regular ? open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        fail_to_open(path, regular ? g_strerror(errno) : "not a regular file", error);
    close(handle);
    return fd;
}

static int open_in_process(pid_t pid, const char *path, struct stat *status, GError **error) {
    int root = process_open_root(pid, error);
    if (root < 0)
        return -1;
    int fd = open_regular_file(root, path, status, error);
    close(root);
    return fd;
}

static int keep_if_inode(int fd, const struct stat *status, uint64_t inode) {
    if (fd < 0 || status->st_ino == inode)
        return fd;
    close(fd);
    return -1;
}

/* The kernel writes the path from the reader's root where it can, so a chroot's is in ours. */
int process_open_mapped(pid_t pid, const struct process_mapping *mapping, GError **error) {
    struct stat status;
    g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                            process_live_thread(pid), mapping->start, mapping->end);
    g_autoptr(GError) failure = NULL;
    int fd = open_in_process(pid, mapping->path, &status, &failure);
    fd = keep_if_inode(fd, &status, mapping->inode);
    if (fd < 0)
        fd = keep_if_inode(open_regular_file(AT_FDCWD, link, &status, NULL), &status,
                           mapping->inode);
    if (fd < 0)
        fd = keep_if_inode(open_regular_file(AT_FDCWD, mapping->path, &status, NULL), &status,
                           mapping->inode);
    g_autofree char *held = fd < 0 ? process_descriptor_for(pid, mapping) : NULL;
    if (held)
        fd = open_regular_file(AT_FDCWD, held, &status, NULL);
    if (fd < 0 && failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (fd < 0)
        fail_to_open(mapping->path, "another file has taken its name", error);
    return fd;
}

bool path_is_published(const char *path, enum code_format *format) {
    bool journal =
        g_str_has_suffix(path, PERFMAP_JOURNAL_SUFFIX) && strstr(path, "/" PERFMAP_FILE_PREFIX);
    *format = journal ? CODE_FORMAT_JOURNAL : CODE_FORMAT_JITDUMP;
    return journal || jitdump_pid_in_path(path);
}

int64_t microseconds_of(const struct timespec *time) {
    return CLAMP(time->tv_sec, 0, INT64_MAX / 2 / G_USEC_PER_SEC) * G_USEC_PER_SEC +
           time->tv_nsec / 1000;
}

bool written_before(const struct stat *status, int64_t started) {
    return microseconds_of(&status->st_mtim) + FILE_TIME_LAG_US < started;
}

bool owner_is_trusted(const struct stat *status, uid_t user) {
    return status->st_uid == user || status->st_uid == 0 || status->st_uid == geteuid();
}

struct search {
    pid_t pid;
    struct process_identity identity;
    struct code_table *table;
    GArray *found;
    GError *failure; /* the first */
};

static GError **first_failure(struct search *search) {
    return search->failure ? NULL : &search->failure;
}

static struct code_reader *add_file(struct search *search, enum code_format format,
                                    const char *path, int fd) {
    struct published_file file = {format, g_strdup(path),
                                  code_reader_new(format, fd, search->table)};
    code_reader_set_clock(file.reader, search->identity.clock.monotonic);
    g_array_append_val(search->found, file);
    return file.reader;
}

static bool already_found(const struct search *search, const char *path) {
    for (unsigned i = 0; i < search->found->len; i++)
        if (strcmp(g_array_index(search->found, struct published_file, i).path, path) == 0)
            return true;
    return false;
}

static void add_journal(struct search *search, const struct process_mapping *mapping) {
    int fd = process_open_mapped(search->pid, mapping, first_failure(search));
    if (fd < 0)
        return;
    struct perfmap_journal_header header;
    bool inherited = journal_read_header(fd, &header, NULL) &&
                     header.pid != (uint32_t)search->identity.inner_pid;
    struct code_reader *reader = add_file(search, CODE_FORMAT_JOURNAL, mapping->path, fd);
    uint64_t forked = search->identity.started_monotonic;
    if (inherited)
        journal_stop_at_fork(reader, forked, forked + (uint64_t)clock_tick_ns());
}

static void add_jitdump(struct search *search, const struct process_mapping *mapping) {
    if (jitdump_pid_in_path(mapping->path) != search->identity.inner_pid)
        return;
    int fd = process_open_mapped(search->pid, mapping, first_failure(search));
    if (fd >= 0)
        add_file(search, CODE_FORMAT_JITDUMP, mapping->path, fd);
}

static void add_mapped(struct search *search, const GArray *mappings, enum code_format wanted) {
    for (unsigned i = 0; i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        enum code_format format;
        if (!path_is_published(mapping->path, &format) || format != wanted ||
            already_found(search, mapping->path))
            continue;
        if (format == CODE_FORMAT_JOURNAL)
            add_journal(search, mapping);
        else
            add_jitdump(search, mapping);
    }
}

static void add_perf_map(struct search *search) {
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", search->identity.inner_pid);
    struct stat status;
    int fd = open_in_process(search->pid, path, &status, NULL);
    if (fd < 0)
        return;
    const char *refusal = NULL;
    if (written_before(&status, search->identity.started))
        refusal = "it is older than the process";
    else if (!owner_is_trusted(&status, search->identity.user))
        refusal = "another user owns it";
    if (!refusal) {
        add_file(search, CODE_FORMAT_PERF_MAP, path, fd);
        return;
    }
    close(fd);
    g_set_error(first_failure(search), PROFILE_ERROR, PROFILE_ERROR_SYSTEM,
                "%s does not describe process %d: %s", path, search->pid, refusal);
}

static void clear_file(gpointer element) {
    struct published_file *file = element;
    g_free(file->path);
    code_reader_free(file->reader);
}

static GArray *find_files(pid_t pid, struct code_table *table, bool map_before_jitdump,
                          GError **error) {
    struct search search = {.pid = pid, .table = table};
    g_autoptr(GArray) mappings = process_mappings(pid, error);
    if (!mappings || !process_identify(pid, &search.identity, error))
        return NULL;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct published_file));
    g_array_set_clear_func(found, clear_file);
    search.found = found;
    add_mapped(&search, mappings, CODE_FORMAT_JOURNAL);
    if (!found->len && map_before_jitdump)
        add_perf_map(&search);
    if (!found->len)
        add_mapped(&search, mappings, CODE_FORMAT_JITDUMP);
    if (!found->len && !map_before_jitdump)
        add_perf_map(&search);
    if (found->len) {
        g_clear_error(&search.failure);
        return g_steal_pointer(&found);
    }
    g_set_error(first_failure(&search), PROFILE_ERROR, PROFILE_ERROR_SYSTEM,
                "process %d has no journal, jitdump or perf map", pid);
    g_propagate_error(error, search.failure);
    return NULL;
}

GArray *process_published_files(pid_t pid, struct code_table *table, GError **error) {
    return find_files(pid, table, false, error);
}

GArray *process_prompt_files(pid_t pid, struct code_table *table, GError **error) {
    return find_files(pid, table, true, error);
}

enum read_result published_file_follow(pid_t pid, struct published_file *file, uint64_t budget,
                                       GError **error) {
    enum read_result result = code_reader_read(file->reader, budget, error);
    if (result == READ_FAILED)
        g_prefix_error(error, "%s: ", file->path);
    if (result != READ_CAUGHT_UP || journal_end(file->reader) != JOURNAL_REPLACED)
        return result;
    struct stat status;
    int fd = open_in_process(pid, file->path, &status, error);
    if (fd < 0)
        return READ_FAILED;
    if (journal_continue(file->reader, fd))
        return READ_MORE;
    fail_to_open(file->path, "the journal says that it was replaced, but it was not", error);
    return READ_FAILED;
}
