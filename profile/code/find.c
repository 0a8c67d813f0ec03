#include "profile/code/find.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/paths.h"
#include "perfmap/files/file_name.h"
#include "profile/formats/elf/elf_layout.h"
#include "profile/formats/elf/jit_descriptor.h"
#include "profile/runtimes/names.h"

#define CLOCK_SLACK_US 2000
/* The daemon finishes its map of a container's process just after that has gone. */
#define HOST_MAP_DELAY_US (5 * G_USEC_PER_SEC)

/* Any other user could have planted the file in a shared folder. */
static bool has_trusted_owner(const struct stat *status, uid_t user) {
    return status->st_uid == user || status->st_uid == 0 || status->st_uid == geteuid();
}

static bool written_by_later_process(const struct process_code *code, const struct stat *status) {
    if (!code->clock)
        return false;
    bool live = code->clock->live;
    if (code->pid_reused && !live)
        return true;
    int64_t slack =
        live && (code->identified || code->pid_reused) ? CLOCK_SLACK_US : HOST_MAP_DELAY_US;
    int64_t written = microseconds_of(status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    if (code->gone_by && written > code->gone_by + slack)
        return true;
    struct process_identity present;
    return !live && process_identify(code->pid, &present, NULL) &&
           present.started > recording_clock_latest(code->clock, code->began) &&
           !written_before(status, present.started);
}

bool code_source_is_own(const struct code_source *source, int fd) {
    const struct process_code *code = source->code;
    struct stat status;
    if (source->format == CODE_FORMAT_JOURNAL || source->inherited)
        return true;
    return fstat(fd, &status) == 0 && !written_before(&status, code->born_after) &&
           !written_by_later_process(code, &status) &&
           (source->format == CODE_FORMAT_JITDUMP || !code->identified ||
            has_trusted_owner(&status, code->identity.user));
}

int open_in_symfs(pid_t pid, const char *path) {
    g_autofree char *folder = file_path("/tmp", (struct file_name){FILE_SYMFS, .pid = pid});
    int tree = open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (tree < 0)
        return -1;
    int fd = open_regular_file(tree, path, NULL, NULL);
    close(tree);
    return fd;
}

/* Sets the fault if the file is there, but is unreadable or another process's. */
static int open_if_own(struct code_source *source, int root, const char *path, enum cause *fault) {
    int fd = open_regular_file(root, path, NULL, NULL);
    if (fd >= 0 && code_source_is_own(source, fd))
        return fd;
    if (fd >= 0 || exists_in_root(root, path))
        *fault = fd >= 0 ? CAUSE_STALE_MAP : CAUSE_PUBLISHED_UNREADABLE;
    close_if_open(fd);
    return -1;
}

/* As perf does: inside the process's namespaces, and then outside. */
static int open_perf_map(struct code_source *source, enum cause *fault) {
    const struct process_code *code = source->code;
    *fault = CAUSE_NOTHING_PUBLISHED;
    int fd = -1;
    for (int outside = !code->identified; fd < 0 && outside <= 1; outside++) {
        pid_t pid = outside ? code->pid : code->identity.inner_pid;
        g_autofree char *path = file_path("/tmp", (struct file_name){FILE_PERF_MAP, .pid = pid});
        fd = open_if_own(source, outside ? AT_FDCWD : code->root, path, fault);
        if ((fd >= 0 || *fault != CAUSE_NOTHING_PUBLISHED) && !source->reader->files) {
            g_free(source->path);
            source->path = g_steal_pointer(&path);
        }
    }
    return fd;
}

static int open_by_path(struct code_source *source, enum cause *fault) {
    const struct process_code *code = source->code;
    if (source->format == CODE_FORMAT_PERF_MAP)
        return open_perf_map(source, fault);
    *fault = CAUSE_PUBLISHED_UNREADABLE;
    int fd = open_if_own(source, code->root, source->path, fault);
    /* Outside the process's root, a jitdump's path leads to the file of whoever has that pid there.
     * A journal's name has a random id, so it is safe to look for anywhere. */
    if (fd >= 0 || source->format == CODE_FORMAT_JITDUMP)
        return fd;
    fd = open_regular_file(AT_FDCWD, source->path, NULL, NULL);
    return fd >= 0 ? fd : open_in_symfs(code->pid, source->path);
}

int code_source_open_successor(struct code_source *source) {
    enum cause unused;
    return open_by_path(source, &unused);
}

static void take_first_file(struct code_source *source, int fd) {
    if (fd < 0)
        return;
    source->fault = CAUSE_NONE;
    code_reader_open(source->reader, fd);
}

void code_source_open(struct code_source *source) {
    int fd = source->reader->files ? -1 : open_by_path(source, &source->fault);
    take_first_file(source, fd);
}

void code_source_hold(struct code_source *source) {
    int fd = source->reader->files ? -1 : open_by_path(source, &source->fault);
    take_first_file(source, hold_descriptor(fd, HOLD_IF_POSSIBLE));
}

struct code_source *process_code_perf_map(struct process_code *code) {
    struct code_source *map = process_code_newest(code, CODE_FORMAT_PERF_MAP);
    if (!map) {
        map = process_code_add(code, CODE_FORMAT_PERF_MAP, NULL);
        map->needs_reading = true;
    }
    code_source_hold(map);
    return map;
}

/* /proc dates a fork to a clock tick, on a clock that also counts the time spent suspended. A
 * process further down than the writer's child got the code at some earlier fork. */
static struct time_range fork_time(const struct process_code *code, pid_t writer) {
    struct process_identity parent;
    bool is_child =
        process_identify(code->identity.parent, &parent, NULL) && parent.inner_pid == writer;
    uint64_t started = code->identity.started_monotonic;
    return (struct time_range){is_child ? started : 0,
                               started + (uint64_t)clock_tick_ns() + clock_suspended_ns()};
}

/* Finds or adds the source for a journal or jitdump. NULL for any other file, or one left out. */
static struct code_source *source_for(struct process_code *code, const char *path,
                                      uint64_t mapped_at) {
    struct file_name name = mapped_file_name(path);
    if (name.kind != FILE_JOURNAL && name.kind != FILE_JITDUMP)
        return NULL;
    g_autofree char *complete = lasting_path(path);
    for (guint i = 0; i < code->sources->len; i++) {
        struct code_source *known = process_code_source(code, i);
        if (g_strcmp0(known->path, complete) == 0) {
            known->mapped_at = known->mapped_at ?: mapped_at;
            return known;
        }
    }
    bool inherited = !mapped_at && code->identified && name.pid != code->identity.inner_pid;
    if (inherited && code->has_parent_code)
        return NULL;
    if (code->sources->len >= CODE_SOURCES_MAX) {
        code->full_since = code->full_since ?: mapped_at;
        return NULL;
    }
    struct code_source *source = process_code_add(
        code, name.kind == FILE_JOURNAL ? CODE_FORMAT_JOURNAL : CODE_FORMAT_JITDUMP, complete);
    source->mapped_at = mapped_at;
    source->needs_reading = true;
    source->inherited = inherited;
    if (inherited && !code->shared_with_forks)
        source->reader->fork = fork_time(code, name.pid);
    return source;
}

void process_code_add_mapped(struct process_code *code, const char *path, uint64_t mapped_at) {
    source_for(code, path, mapped_at);
}

void process_code_search(struct process_code *code) {
    g_autoptr(GArray) mappings = code->identified ? process_mappings(code->pid, NULL) : NULL;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        code->shared_with_forks |= mapping->executable && is_php_file(mapping->path);
    }
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        struct code_source *source = source_for(code, mapping->path, 0);
        if (!source || source->reader->files || pm_file_name_parse(mapping->path).is_draft)
            continue;
        source->fault = CAUSE_PUBLISHED_UNREADABLE;
        take_first_file(source, hold_descriptor(process_open_mapped(code->pid, mapping, NULL),
                                                HOLD_IF_POSSIBLE));
    }
}

struct code_source *process_code_add_descriptor(struct process_code *code, uint64_t address) {
    struct code_source *source = process_code_newest(code, CODE_FORMAT_GDB_LIST);
    if (!source) {
        source = process_code_add(code, CODE_FORMAT_GDB_LIST, JIT_DESCRIPTOR);
        source->list = gdb_list_new(code->pid);
        source->needs_reading = true;
    }
    gdb_list_add_descriptor(source->list, address);
    return source;
}

static void read_gdb_list(struct process_code *code, const GArray *mappings) {
    struct code_source *source = NULL;
    for (guint i = 0; i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (!mapping->executable || mapping_holds_no_file(mapping->path))
            continue;
        int fd = process_open_mapped(code->pid, mapping, NULL);
        uint64_t linked = jit_descriptor_find(fd);
        g_autoptr(ElfLayout) layout = elf_layout_read(fd);
        if (linked)
            source = process_code_add_descriptor(
                code, mapping->start - elf_layout_address(layout, mapping->offset) + linked);
    }
    if (!source)
        return;
    source->list_state = gdb_list_read(source->list, source->table);
    if (!source->list_state.had_code)
        source->fault =
            source->list_state.forbidden ? CAUSE_MEMORY_FORBIDDEN : CAUSE_NOTHING_PUBLISHED;
}

static bool open_running(struct process_code *code, bool with_gdb_list, GError **error) {
    g_autoptr(GArray) mappings = process_mappings(code->pid, error);
    if (!mappings || !process_identify(code->pid, &code->identity, error))
        return false;
    code->identified = true;
    code->born_after = code->identity.started;
    code->searched_at = g_get_real_time();
    code->root = process_open_root(code->pid, error);
    code->owns_root = code->root >= 0;
    if (!code->owns_root)
        return false;
    process_code_search(code);
    process_code_perf_map(code);
    if (with_gdb_list)
        read_gdb_list(code, mappings);

    const struct code_source *refused = NULL;
    for (guint i = code->sources->len; i-- > 0;) {
        const struct code_source *source = process_code_source(code, i);
        if (!source->fault)
            return true;
        if (source->fault != CAUSE_NOTHING_PUBLISHED)
            refused = source;
    }
    if (refused && refused->fault == CAUSE_STALE_MAP)
        return fail_with(error, ERROR_SYSTEM,
                         "%s does not describe process %d: it is older than the process, or "
                         "another user owns it",
                         refused->path, code->pid);
    if (refused && refused->fault == CAUSE_MEMORY_FORBIDDEN)
        return fail_with(error, ERROR_SYSTEM,
                         "process %d has no journal, jitdump or perf map: %s; %s", code->pid,
                         cause_text(refused->fault), cause_remedy(refused->fault));
    if (refused)
        return fail_with(error, ERROR_SYSTEM,
                         "cannot read %s of process %d; run as the process's user or as root",
                         refused->path, code->pid);
    return fail_with(error, ERROR_SYSTEM, "process %d has no journal, jitdump or perf map",
                     code->pid);
}

struct left_journal {
    struct perfmap_journal_header header;
    char *path;
};

static void clear_left_journal(gpointer element) {
    g_free(((struct left_journal *)element)->path);
}

static int earliest_first(gconstpointer left, gconstpointer right) {
    uint64_t a = ((const struct left_journal *)left)->header.opened_realtime_ns;
    uint64_t b = ((const struct left_journal *)right)->header.opened_realtime_ns;
    return (a > b) - (a < b);
}

/* The journals that processes with this pid in our namespace have left, the earliest first. */
static GArray *left_journals(pid_t pid) {
    bool is_default;
    g_autofree char *folder = published_folder(NULL, &is_default);
    GArray *journals = g_array_new(FALSE, FALSE, sizeof(struct left_journal));
    g_array_set_clear_func(journals, clear_left_journal);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        struct file_name name = pm_file_name_parse(entry);
        if (name.kind != FILE_JOURNAL || name.pid != pid || name.is_draft)
            continue;
        struct left_journal journal = {.path = g_build_filename(folder, entry, NULL)};
        struct stat status;
        int fd = open_regular_file(AT_FDCWD, journal.path, &status, NULL);
        if (fd >= 0 && (!is_default || has_trusted_owner(&status, geteuid())) &&
            journal_read_header(fd, &journal.header, NULL) &&
            journal.header.pid_namespace == own_pid_namespace())
            g_array_append_val(journals, journal);
        else
            clear_left_journal(&journal);
        close_if_open(fd);
    }
    g_array_sort(journals, earliest_first);
    return journals;
}

/* Takes the journals of the last program that had this pid. */
static bool open_ended(struct process_code *code, GError **error) {
    g_autoptr(GArray) journals = left_journals(code->pid);
    if (!journals->len)
        return fail_with(error, ERROR_SYSTEM, "there is no process %d, and it has left no journal",
                         code->pid);
    const struct left_journal *last =
        &g_array_index(journals, struct left_journal, journals->len - 1);
    for (const struct left_journal *each = last + 1 - journals->len; each <= last; each++)
        if (each->header.start_ticks == last->header.start_ticks &&
            each->header.exec_id == last->header.exec_id &&
            strcmp(each->header.boot_id, last->header.boot_id) == 0)
            process_code_add_mapped(code, each->path, 0);
    return true;
}

static struct process_code *open_process(pid_t pid, bool with_gdb_list, GError **error) {
    g_autoptr(ProcessCode) code = process_code_new(pid);
    code->reads_frames = true;
    code->ended = !process_is_running(pid);
    if (!(code->ended ? open_ended(code, error) : open_running(code, with_gdb_list, error)))
        return NULL;
    return g_steal_pointer(&code);
}

struct process_code *process_code_open(pid_t pid, GError **error) {
    return open_process(pid, false, error);
}

struct process_code *process_code_open_with_gdb_list(pid_t pid, GError **error) {
    return open_process(pid, true, error);
}

static bool leads_to(const char *path, const struct process_mapping *mapping) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == mapping->inode;
}

char *process_image_path(pid_t pid, const struct journal_image *image, GError **error) {
    g_autoptr(GArray) mappings = process_mappings(pid, error);
    if (!mappings)
        return NULL;
    g_autofree char *ending = g_strconcat("/", image->name, NULL);
    for (guint i = 0; i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (!g_str_has_suffix(mapping->path, ending))
            continue;
        if (leads_to(mapping->path, mapping))
            return g_strdup(mapping->path);
        g_autofree char *inside = process_root_path(pid, mapping->path);
        char *path = leads_to(inside, mapping) ? g_steal_pointer(&inside)
                                               : process_descriptor_for(pid, mapping);
        if (path)
            return path;
    }
    fail_with(error, ERROR_SYSTEM, "cannot reach %s in process %d", image->name, pid);
    return NULL;
}
