#include "base/proc_files.h"

#include <stdbool.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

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

static char *contents_of(const char *path, gsize *size) {
    char *contents;
    return g_file_get_contents(path, &contents, size, NULL) ? contents : NULL;
}

GArray *threads_of(pid_t pid) {
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    return numbered_entries(folder);
}

pid_t parent_of(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *status = contents_of(path, NULL);
    /* "PID (NAME) STATE PARENT", where the name may hold anything. */
    const char *name_end = status ? strrchr(status, ')') : NULL;
    if (!name_end || strlen(name_end) < strlen(") S 1"))
        return 0;
    return (pid_t)g_ascii_strtoll(name_end + strlen(") S "), NULL, 10);
}

GArray *family_of(pid_t pid) {
    g_autoptr(GArray) everyone = numbered_entries("/proc");
    g_autofree pid_t *parents = g_new(pid_t, everyone->len + 1);
    for (guint i = 0; i < everyone->len; i++) {
        pid_t other = g_array_index(everyone, pid_t, i);
        parents[i] = other == getpid() || other == pid ? 0 : parent_of(other);
    }
    GArray *family = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(family, pid);
    for (guint member = 0; member < family->len; member++)
        for (guint i = 0; i < everyone->len; i++)
            if (parents[i] == g_array_index(family, pid_t, member))
                g_array_append_val(family, g_array_index(everyone, pid_t, i));
    return family;
}

char *thread_name(pid_t pid, pid_t tid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/comm", pid, tid);
    gsize size;
    char *name = contents_of(path, &size);
    if (name && size > 0)
        name[size - 1] = '\0';
    return name;
}

char **process_strings(pid_t pid, const char *file) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    gsize size;
    g_autofree char *contents = contents_of(path, &size);
    if (!contents || size == 0)
        return NULL;
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (gsize at = 0; at < size; at += strlen(contents + at) + 1)
        g_strv_builder_add(strings, contents + at);
    return g_strv_builder_end(strings);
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
