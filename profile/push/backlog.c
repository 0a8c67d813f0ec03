#include "profile/push/backlog.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LOG_NAME ".pushed"
#define SPARE_LINES 100

static GHashTable *table_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static const char *marks_of(const struct backlog *backlog, const char *name) {
    return g_hash_table_lookup(backlog->done, name) ?: "";
}

bool backlog_init(struct backlog *backlog, const char *folder, GError **error) {
    *backlog = (struct backlog){
        .waiting = g_array_new(FALSE, FALSE, sizeof(struct window)),
        .folder = g_strdup(folder),
        .log_path = g_build_filename(folder, LOG_NAME, NULL),
        .done = table_new(),
        .is_log_behind = true, /* a crash may have left half a line */
    };
    g_autofree char *log = NULL;
    if (access(backlog->log_path, F_OK) != 0)
        return true;
    if (!g_file_get_contents(backlog->log_path, &log, NULL, error))
        return false;
    for (char *line = log, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        char *space = strchr(line, ' ');
        if (space)
            g_hash_table_insert(backlog->done, g_strndup(line, (size_t)(space - line)),
                                g_strdup(space + 1));
    }
    return true;
}

void backlog_clear(struct backlog *backlog) {
    g_array_unref(backlog->waiting);
    g_hash_table_unref(backlog->done);
    g_free(backlog->folder);
    g_free(backlog->log_path);
}

guint backlog_refresh(struct backlog *backlog) {
    g_autoptr(GArray) windows = list_windows(backlog->folder, NULL);
    if (!windows)
        return 0;
    g_autoptr(GHashTable) removed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < backlog->waiting->len; i++)
        g_hash_table_add(removed, g_strdup(g_array_index(backlog->waiting, struct window, i).name));
    g_array_set_size(backlog->waiting, 0);
    GHashTable *done = table_new();
    uid_t user = geteuid();
    for (guint i = windows->len; i-- > 0;) {
        const struct window *window = &g_array_index(windows, struct window, i);
        const char *marks = marks_of(backlog, window->name);
        if (*marks)
            g_hash_table_insert(done, g_strdup(window->name), g_strdup(marks));
        if (strcmp(marks, ALL_DONE) != 0 && window->owner == user)
            g_array_append_val(backlog->waiting, *window);
        g_hash_table_remove(removed, window->name);
    }
    g_hash_table_unref(backlog->done);
    backlog->done = done;
    return g_hash_table_size(removed);
}

const struct window *backlog_oldest(const struct backlog *backlog) {
    guint count = backlog->waiting->len;
    return count > 0 ? &g_array_index(backlog->waiting, struct window, count - 1) : NULL;
}

const char *backlog_marks(const struct backlog *backlog) {
    return marks_of(backlog, backlog_oldest(backlog)->name);
}

static bool append_line(struct backlog *backlog, const char *name) {
    g_autofree char *line = g_strdup_printf("%s %s\n", name, marks_of(backlog, name));
    int fd = open(backlog->log_path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_written = write(fd, line, strlen(line)) == (ssize_t)strlen(line);
    backlog->log_lines++;
    return close(fd) == 0 && is_written;
}

static bool rewrite_log(struct backlog *backlog) {
    g_autoptr(GString) log = g_string_new(NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, backlog->done);
    for (gpointer name, marks; g_hash_table_iter_next(&each, &name, &marks);)
        g_string_append_printf(log, "%s %s\n", (const char *)name, (const char *)marks);
    backlog->log_lines = g_hash_table_size(backlog->done);
    return g_file_set_contents_full(backlog->log_path, log->str, (gssize)log->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

/* On a full disk we go on from memory, and the log catches up at the first step after that. */
void backlog_set_marks(struct backlog *backlog, const char *marks) {
    const char *name = backlog_oldest(backlog)->name;
    g_hash_table_insert(backlog->done, g_strdup(name), g_strdup(marks));
    bool is_long = backlog->log_lines > 2 * g_hash_table_size(backlog->done) + SPARE_LINES;
    if (backlog->is_log_behind || is_long || !append_line(backlog, name))
        backlog->is_log_behind = !rewrite_log(backlog);
    if (strcmp(marks, ALL_DONE) == 0)
        g_array_set_size(backlog->waiting, backlog->waiting->len - 1);
}
