#include "cli/process_code.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "profile/error.h"

#define TABLE_MEMORY_MAX ((size_t)2 << 30)

struct left_journal {
    struct perfmap_journal_header header;
    char *path;
    int fd;
};

static void clear_left_journal(gpointer element) {
    struct left_journal *journal = element;
    g_free(journal->path);
    if (journal->fd >= 0)
        close(journal->fd);
}

static int earliest_first(gconstpointer a, gconstpointer b) {
    uint64_t first = ((const struct left_journal *)a)->header.opened_realtime_ns;
    uint64_t second = ((const struct left_journal *)b)->header.opened_realtime_ns;
    return (first > second) - (first < second);
}

static GArray *left_journals(pid_t pid) {
    const char *chosen = g_getenv("STUBSCOPE_DIR");
    bool is_default = !chosen || !*chosen;
    g_autofree char *folder =
        is_default ? g_strdup_printf(PERFMAP_DEFAULT_DIR_FORMAT, geteuid()) : g_strdup(chosen);
    g_autofree char *pattern =
        g_strdup_printf(PERFMAP_FILE_PREFIX "%d-*" PERFMAP_JOURNAL_SUFFIX, pid);
    GArray *journals = g_array_new(FALSE, FALSE, sizeof(struct left_journal));
    g_array_set_clear_func(journals, clear_left_journal);
    struct stat status, pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        if (!g_pattern_match_simple(pattern, name))
            continue;
        struct left_journal journal = {.path = g_build_filename(folder, name, NULL)};
        journal.fd = open_regular_file(AT_FDCWD, journal.path, &status, NULL);
        if (journal.fd >= 0 && (!is_default || owner_is_trusted(&status, geteuid())) &&
            journal_read_header(journal.fd, &journal.header, NULL) &&
            journal.header.pid_namespace == pid_namespace.st_ino)
            g_array_append_val(journals, journal);
        else
            clear_left_journal(&journal);
    }
    g_array_sort(journals, earliest_first);
    return journals;
}

static bool of_one_program(const struct perfmap_journal_header *a,
                           const struct perfmap_journal_header *b) {
    return a->start_ticks == b->start_ticks && a->exec_id == b->exec_id &&
           strcmp(a->boot_id, b->boot_id) == 0;
}

/* What a process did after its journal stopped is unknown, so no name holds from then on. */
static void end_names_if_stopped(struct process_code *code, const struct code_reader *reader,
                                 const char *path) {
    if (!journal_has_stopped(reader))
        return;
    code_table_retire_all(code->table, code_reader_progress(reader)->time + 1);
    notice("%s stopped early, as on a full disk, so it names only earlier times", path);
}

/* Of all that had this pid, the last. */
static bool read_ended(struct process_code *code, GError **error) {
    g_autoptr(GArray) journals = left_journals(code->pid);
    if (!journals->len) {
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM,
                    "there is no process %d, and it has left no journal", code->pid);
        return false;
    }
    struct left_journal *last = &g_array_index(journals, struct left_journal, journals->len - 1);
    for (struct left_journal *journal = (struct left_journal *)journals->data; journal <= last;
         journal++) {
        if (!of_one_program(&journal->header, &last->header))
            continue;
        g_autoptr(CodeReader) reader =
            code_reader_new(CODE_FORMAT_JOURNAL, g_steal_fd(&journal->fd), code->table);
        if (!code_reader_finish(reader, error)) {
            g_prefix_error(error, "%s: ", journal->path);
            return false;
        }
        end_names_if_stopped(code, reader, journal->path);
    }
    notice("process %d has ended; this is the code that it had", code->pid);
    return true;
}

static bool read_running(struct process_code *code, GError **error) {
    code->files = process_published_files(code->pid, code->table, error);
    for (unsigned i = 0; code->files && i < code->files->len; i++) {
        struct published_file *file = &g_array_index(code->files, struct published_file, i);
        enum read_result result = READ_MORE;
        while (result == READ_MORE)
            result = published_file_follow(code->pid, file, UINT64_MAX, error);
        if (result == READ_FAILED)
            return false;
        const struct read_progress *progress = code_reader_progress(file->reader);
        code->timed &= !progress->untimed && !progress->offset_unknown;
        if (progress->skipped)
            notice("%s: skipped %zu damaged entries", file->path, (size_t)progress->skipped);
        end_names_if_stopped(code, file->reader, file->path);
    }
    return code->files;
}

struct process_code *process_code_read(pid_t pid, GError **error) {
    g_autoptr(ProcessCode) code = g_new(struct process_code, 1);
    *code = (struct process_code){
        .pid = pid,
        .table = code_table_new(TABLE_MEMORY_MAX),
        .ended = !process_is_running(pid),
        .timed = true,
    };
    if (!(code->ended ? read_ended(code, error) : read_running(code, error)))
        return NULL;
    if (code_table_usage(code->table).refused)
        notice("the names of process %d need more than 2 GiB, so some are left out", pid);
    return g_steal_pointer(&code);
}

void process_code_free(struct process_code *code) {
    g_clear_pointer(&code->files, g_array_unref);
    code_table_free(code->table);
    g_free(code);
}

/* Each copy of the library numbers its images from 1, so the nearest one below is the symbol's. */
bool process_code_probe_point(const struct process_code *code, const struct code_symbol *symbol,
                              struct probe_point *point) {
    bool found = false;
    for (unsigned i = 0; code->files && i < code->files->len; i++) {
        const struct code_reader *reader =
            g_array_index(code->files, struct published_file, i).reader;
        struct probe_point candidate;
        if (journal_probe_point(reader, symbol, &candidate) &&
            (!found || candidate.offset < point->offset)) {
            *point = candidate;
            found = true;
        }
    }
    return found;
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
    for (unsigned i = 0; i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (!g_str_has_suffix(mapping->path, ending))
            continue;
        if (leads_to(mapping->path, mapping))
            return g_strdup(mapping->path);
        g_autofree char *inside =
            g_strdup_printf("/proc/%d/root%s", process_live_thread(pid), mapping->path);
        char *path = leads_to(inside, mapping) ? g_steal_pointer(&inside)
                                               : process_descriptor_for(pid, mapping);
        if (path)
            return path;
    }
    g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM, "cannot reach %s in process %d",
                image->name, pid);
    return NULL;
}
