#include "cli/trace/follower.h"

#include <string.h>

#include "base/clock.h"
#include "profile/error.h"

#define TABLE_MEMORY_MAX ((size_t)2 << 30)
#define SEARCH_INTERVAL_NS 200000000

static struct published_file *file_at(GArray *files, unsigned index) {
    return &g_array_index(files, struct published_file, index);
}

bool follower_open(struct follower *follower, pid_t pid, code_listener *listener, void *context,
                   GError **error) {
    *follower = (struct follower){
        .code = {.pid = pid, .table = code_table_new(TABLE_MEMORY_MAX)},
        .next_search_ns = clock_now_ns() + SEARCH_INTERVAL_NS,
    };
    code_table_listen(follower->code.table, listener, context);
    follower->code.files = process_prompt_files(pid, follower->code.table, error);
    return follower->code.files;
}

void follower_clear(struct follower *follower) {
    g_clear_pointer(&follower->code.files, g_array_unref);
    g_clear_pointer(&follower->code.table, code_table_free);
}

/* A journal says that it was replaced, and its reader follows. The other formats do not. */
static bool may_be_replaced(const struct published_file *file) {
    return file->format != CODE_FORMAT_JOURNAL && code_reader_is_unlinked(file->reader);
}

static bool is_followed(GArray *files, const struct published_file *found) {
    for (unsigned i = 0; i < files->len; i++)
        if (strcmp(file_at(files, i)->path, found->path) == 0)
            return !may_be_replaced(file_at(files, i)) || may_be_replaced(found);
    return false;
}

/* Another copy of the library adds a journal. After an exec, a forked child's first call, or the
 * rewriting of a map or a jitdump, new files take the place of all that were there. */
static void search(struct process_code *code) {
    g_autoptr(GArray) found = process_prompt_files(code->pid, code->table, NULL);
    /* A process that has closed the library, or is ending, shows only the perf map that it left. */
    if (!found || file_at(found, 0)->format > file_at(code->files, 0)->format)
        return;
    bool continues = false;
    for (unsigned i = 0; i < found->len; i++)
        continues |= is_followed(code->files, file_at(found, i));
    if (!continues) {
        code_table_retire_all(code->table, clock_now_ns());
        code_table_forget(code->table, TIME_LATEST);
        g_array_set_size(code->files, 0);
    }
    for (unsigned i = 0; i < found->len; i++) {
        if (is_followed(code->files, file_at(found, i)))
            continue;
        g_array_append_val(code->files, *file_at(found, i));
        *file_at(found, i) = (struct published_file){0};
    }
}

static bool read_file(pid_t pid, struct published_file *file, GError **error) {
    enum read_result result = READ_MORE;
    while (result == READ_MORE)
        result = published_file_follow(pid, file, UINT64_MAX, error);
    if (result == READ_FAILED)
        return false;
    if (!journal_has_stopped(file->reader))
        return true;
    g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM,
                "%s has stopped, as on a full disk, so its names no longer hold", file->path);
    return false;
}

static bool read_files(struct process_code *code, GError **error) {
    for (unsigned i = 0; i < code->files->len; i++) {
        struct published_file *file = file_at(code->files, i);
        const struct read_progress *progress = code_reader_progress(file->reader);
        code->timed =
            file->format != CODE_FORMAT_PERF_MAP && !progress->untimed && !progress->offset_unknown;
        if (!read_file(code->pid, file, error))
            return false;
    }
    code_table_forget(code->table, TIME_LATEST);
    return true;
}

bool follower_read(struct follower *follower, GError **error) {
    struct process_code *code = &follower->code;
    uint64_t now = clock_now_ns();
    bool search_is_due =
        now >= follower->next_search_ns || may_be_replaced(file_at(code->files, 0));
    /* Files are read to their end before others take their place. */
    if (!read_files(code, error))
        return false;
    if (search_is_due) {
        follower->next_search_ns = now + SEARCH_INTERVAL_NS;
        search(code);
        if (!read_files(code, error))
            return false;
    }
    follower->read_ns = now;
    return true;
}
