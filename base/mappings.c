#include "base/mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

static void clear_mapping(gpointer mapping) {
    g_free(((struct process_mapping *)mapping)->path);
}

GArray *process_mappings(pid_t pid, GError **error) {
    g_autofree char *text = process_read_live(pid, "maps", error);
    if (!text)
        return NULL;
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct process_mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        struct process_mapping mapping = pm_proc_maps_parse(line);
        mapping.path = g_strdup(mapping.path);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

static int compare_with_mapping(const void *key, const void *element) {
    uint64_t address = *(const uint64_t *)key;
    const struct process_mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct process_mapping *mapping_covering(const GArray *mappings, uint64_t address) {
    if (!mappings || !mappings->len)
        return NULL;
    return bsearch(&address, mappings->data, mappings->len, sizeof(struct process_mapping),
                   compare_with_mapping);
}

const struct process_mapping *find_mapping(const GArray *mappings, const char *pattern) {
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (g_pattern_match_simple(pattern, mapping->path))
            return mapping;
    }
    return NULL;
}

char *process_descriptor_for(pid_t pid, const struct process_mapping *mapping) {
    g_autofree char *folder = process_path(process_live_thread(pid), "fd");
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
    static const char *const prefixes[] = {"//anon",         "[heap]", "[stack", "/dev/zero",
                                           "/anon_hugepage", "/SYSV",  NULL};
    return !*path || has_any_prefix(path, prefixes);
}

/* Shared memory and memfds hold generated code too, although perf reads no map for them. */
bool mapping_holds_no_file(const char *path) {
    static const char *const prefixes[] = {"[anon", "/memfd:", "/dev/shm/", "/dev/hugepages/",
                                           NULL};
    return mapping_is_anonymous(path) || has_any_prefix(path, prefixes) ||
           strstr(path, "/libhugetlbfs.tmp.");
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
        fail_with(error, ERROR_SYSTEM, "cannot open %s: another file has taken its name",
                  mapping->path);
    return fd;
}
