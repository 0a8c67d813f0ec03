#include "base/proc_files.h"

#include <string.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "base/error.h"
#include "perfmap/files/process.h"

#define EXEC_WAIT_MS 5000 /* it may have to read from a slow disk */

static char *contents_of(const char *path, gsize *size) {
    char *contents;
    return g_file_get_contents(path, &contents, size, NULL) ? contents : NULL;
}

char *process_path(pid_t pid, const char *name) {
    return pid == OWN_PROCESS ? g_strconcat("/proc/self/", name, NULL)
                              : g_strdup_printf("/proc/%d/%s", pid, name);
}

char *process_read_text(pid_t pid, const char *name, GError **error) {
    g_autofree char *path = process_path(pid, name);
    g_autoptr(GError) failure = NULL;
    char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, &failure))
        return text;
    if (failure->code == G_FILE_ERROR_NOENT)
        fail_with(error, ERROR_SYSTEM, "there is no process %d", pid);
    else if (failure->code == G_FILE_ERROR_ACCES || failure->code == G_FILE_ERROR_PERM)
        fail_with(error, ERROR_SYSTEM,
                  "cannot read %s: permission denied; run as the process's user or as root", path);
    else
        fail_with(error, ERROR_SYSTEM, "%s", failure->message);
    return NULL;
}

char *process_read_link(pid_t pid, const char *name) {
    g_autofree char *path = process_path(pid, name);
    return g_file_read_link(path, NULL);
}

/* An exec gives the process new memory first, and says where its code starts last. */
static bool is_in_exec(pid_t pid) {
    g_autofree char *line = process_read_text(pid, "stat", NULL);
    const char *start_code = line ? pm_stat_field(line, STAT_START_CODE) : NULL;
    return start_code && *start_code == '0' && *pm_stat_field(line, STAT_VIRTUAL_SIZE) != '0';
}

char **process_strings(pid_t pid, const char *name) {
    g_autofree char *path = process_path(pid, name);
    gsize size;
    g_autofree char *contents = contents_of(path, &size);
    /* The kernel tells of a program's mapping during the exec, before there are any strings. */
    if (contents && size == 0) {
        for (int waited = 0; waited < EXEC_WAIT_MS && is_in_exec(pid); waited++)
            g_usleep(1000);
        g_free(contents);
        contents = contents_of(path, &size);
    }
    if (!contents || size == 0)
        return NULL;
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (gsize at = 0; at < size; at += strlen(contents + at) + 1)
        g_strv_builder_add(strings, contents + at);
    return g_strv_builder_end(strings);
}

uint64_t process_namespace(pid_t pid, const char *kind) {
    g_autofree char *folder = process_path(pid, "");
    return pm_process_namespace(folder, kind);
}

static GArray *numbered_entries(const char *folder) {
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        pid_t id = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

char **process_open_files(pid_t pid) {
    g_autofree char *folder = process_path(pid, "fd");
    g_autoptr(GArray) descriptors = numbered_entries(folder);
    g_autoptr(GStrvBuilder) targets = g_strv_builder_new();
    for (guint i = 0; i < descriptors->len; i++) {
        g_autofree char *link =
            g_strdup_printf("%s/%d", folder, g_array_index(descriptors, int, i));
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target)
            g_strv_builder_add(targets, target);
    }
    return g_strv_builder_end(targets);
}

GArray *all_processes(void) {
    return numbered_entries("/proc");
}

/* The kernel skips the thread behind one that exits as it is listed, so two lists are merged. */
GArray *threads_of(pid_t pid) {
    g_autofree char *folder = process_path(pid, "task");
    g_autoptr(GArray) earlier = numbered_entries(folder);
    /* An exit can outlast both lists. It holds tasklist_lock, for which this waits. */
    waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT);
    GArray *threads = numbered_entries(folder);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < threads->len; i++)
        g_hash_table_add(listed, GINT_TO_POINTER(g_array_index(threads, pid_t, i)));
    for (guint i = 0; threads->len && i < earlier->len; i++)
        if (!g_hash_table_contains(listed, GINT_TO_POINTER(g_array_index(earlier, pid_t, i))))
            g_array_prepend_val(threads, g_array_index(earlier, pid_t, i));
    return threads;
}

char *thread_name(pid_t pid, pid_t tid) {
    g_autofree char *file = g_strdup_printf("task/%d/comm", tid);
    char *name = process_read_text(pid, file, NULL);
    if (name && *name)
        name[strlen(name) - 1] = '\0';
    return name;
}

GArray *online_processors(void) {
    g_autofree char *list = contents_of("/sys/devices/system/cpu/online", NULL);
    if (!list)
        list = g_strdup_printf("0-%d", get_nprocs() - 1);
    GArray *processors = g_array_new(FALSE, FALSE, sizeof(int));
    g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
    for (char **range = ranges; *range; range++) {
        char *end;
        int first = (int)g_ascii_strtoll(*range, &end, 10);
        int last = *end == '-' ? (int)g_ascii_strtoll(end + 1, NULL, 10) : first;
        for (int processor = first; processor <= last; processor++)
            g_array_append_val(processors, processor);
    }
    return processors;
}

int kernel_setting(const char *name, int if_unreadable) {
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
    g_autofree char *value = contents_of(path, NULL);
    return value ? (int)g_ascii_strtoll(value, NULL, 10) : if_unreadable;
}
