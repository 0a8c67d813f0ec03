#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"

/* Of /proc/PID/stat, from 0 at the command's name. */
enum stat_field {
    STAT_PARENT = 2,
    STAT_START_TIME = 20,
    STAT_START_STACK = 26,
};

char *process_read_text(pid_t pid, const char *name, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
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

bool process_is_running(pid_t pid) {
    struct pollfd exited = {.fd = pidfd_open(pid, 0), .events = POLLIN};
    if (exited.fd < 0)
        return false;
    bool running = poll(&exited, 1, 0) == 0;
    close(exited.fd);
    return running;
}

static bool has_memory(pid_t thread) {
    g_autofree char *sizes = process_read_text(thread, "statm", NULL);
    return sizes && *sizes != '0';
}

pid_t process_live_thread(pid_t pid) {
    if (has_memory(pid))
        return pid;
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        pid_t thread = pid_in_path(name, "", "");
        if (has_memory(thread))
            return thread;
    }
    return pid;
}

static void clear_mapping(gpointer mapping) {
    g_free(((struct process_mapping *)mapping)->path);
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH, as only the kernel writes it. */
static struct process_mapping parse_mapping(char *at) {
    struct process_mapping mapping = {.start = strtoull(at, &at, 16)};
    mapping.end = strtoull(at + 1, &at, 16);
    mapping.executable = at[3] == 'x';
    mapping.offset = strtoull(at + strlen(" rwxp"), &at, 16);
    unsigned major_number = (unsigned)strtoul(at, &at, 16);
    unsigned minor_number = (unsigned)strtoul(at + 1, &at, 16);
    mapping.device = makedev(major_number, minor_number);
    mapping.inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    mapping.deleted = g_str_has_suffix(at, DELETED_SUFFIX);
    mapping.path = g_strndup(at, strlen(at) - (mapping.deleted ? strlen(DELETED_SUFFIX) : 0));
    return mapping;
}

GArray *process_mappings(pid_t pid, GError **error) {
    g_autofree char *text = process_read_text(process_live_thread(pid), "maps", error);
    if (!text)
        return NULL;
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct process_mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        struct process_mapping mapping = parse_mapping(line);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

/* The last number on a line of /proc/PID/status. */
static unsigned long last_number(const char *status, const char *key, unsigned long otherwise) {
    const char *line = strstr(status, key);
    if (!line)
        return otherwise;
    const char *last = memrchr(line, '\t', strcspn(line + 1, "\n") + 1);
    return last ? strtoul(last, NULL, 10) : otherwise;
}

static uint64_t stat_number(const char *stat_text, enum stat_field field) {
    /* The command's name may hold anything, parentheses too. */
    const char *name_end = strrchr(stat_text, ')');
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 1 : "", " ", -1);
    return g_strv_length(fields) > field ? strtoull(fields[field], NULL, 10) : 0;
}

bool process_identify(pid_t pid, struct process_identity *identity, GError **error) {
    g_autofree char *status = process_read_text(pid, "status", error);
    g_autofree char *stat_text = status ? process_read_text(pid, "stat", error) : NULL;
    if (!stat_text)
        return false;
    uint64_t ticks = stat_number(stat_text, STAT_START_TIME);
    int64_t age = clock_age_ns(ticks);
    *identity = (struct process_identity){
        .inner_pid = (pid_t)last_number(status, "\nNSpid:", (unsigned long)pid),
        .user = (uid_t)last_number(status, "\nUid:", 0),
        .group = (gid_t)last_number(status, "\nGid:", 0),
        .started = g_get_real_time() - age / 1000,
        .started_monotonic = (uint64_t)MAX((int64_t)clock_now_ns() - age, 0),
        .start_ticks = ticks,
        .start_stack = stat_number(stat_text, STAT_START_STACK),
        .parent = (pid_t)stat_number(stat_text, STAT_PARENT),
        .clock = clock_offsets_of(process_live_thread(pid)),
    };
    return true;
}

uint64_t own_pid_namespace(void) {
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

char *process_descriptor_for(pid_t pid, const struct process_mapping *mapping) {
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", process_live_thread(pid));
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (stat(path, &status) == 0 && status.st_dev == mapping->device &&
            status.st_ino == mapping->inode)
            return g_steal_pointer(&path);
    }
    return NULL;
}

bool mapping_is_anonymous(const char *path) {
    static const char *const prefixes[] = {"//anon",    "[heap]",         "[stack",
                                           "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    return !*path;
}

pid_t pid_in_path(const char *path, const char *prefix, const char *suffix) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (!g_str_has_prefix(name, prefix) || !g_ascii_isdigit(name[strlen(prefix)]))
        return 0;
    char *end;
    unsigned long pid = strtoul(name + strlen(prefix), &end, 10);
    return strcmp(end, suffix) == 0 && pid <= G_MAXINT ? (pid_t)pid : 0;
}
