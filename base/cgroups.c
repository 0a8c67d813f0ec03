#include "base/cgroups.h"

#include <dirent.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/proc_files.h"

#define CONTAINER_ID_DIGITS 64
#define LXC_PREFIX "lxc.payload."

const char *cgroup_root(GError **error) {
    g_autofree char *own = process_read_text(OWN_PROCESS, "cgroup", NULL);
    bool follows_version_1 = own && g_regex_match_simple("^\\d+:[^:]*perf_event", own,
                                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0);
    static const char *const roots[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    struct statfs status;
    for (size_t i = 0; i < G_N_ELEMENTS(roots) && !follows_version_1; i++)
        if (statfs(roots[i], &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC)
            return roots[i];
    fail_with(error, ERROR_UNSUPPORTED,
              "perf events do not follow cgroups of version 2 in /sys/fs/cgroup here; boot with "
              "systemd.unified_cgroup_hierarchy=1, or record with -p");
    return NULL;
}

/* Most cgroups have none, as their count of links tells without a listing of their many files. */
static GPtrArray *children_of(const char *folder) {
    GPtrArray *children = g_ptr_array_new_with_free_func(g_free);
    struct stat status;
    DIR *entries = stat(folder, &status) == 0 && status.st_nlink != 2 ? opendir(folder) : NULL;
    if (!entries)
        return children;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") &&
            !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(children, g_build_filename(folder, entry->d_name, NULL));
    closedir(entries);
    return children;
}

/* The root, and the children of each folder that ends in the suffix. */
static GPtrArray *list_tree(const char *root, const char *suffix) {
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(root));
    for (guint i = 0; i < folders->len; i++)
        if (i == 0 || g_str_has_suffix(folders->pdata[i], suffix))
            g_ptr_array_extend_and_steal(folders, children_of(folders->pdata[i]));
    return folders;
}

char *cgroup_with_id(const char *root, uint64_t id) {
    g_autoptr(GPtrArray) folders = list_tree(root, "");
    struct stat status;
    for (guint i = 0; i < folders->len; i++)
        if (stat(folders->pdata[i], &status) == 0 && status.st_ino == id)
            return g_strdup(folders->pdata[i]);
    return NULL;
}

/* systemd puts "_" before a name that the kernel might want for a file, such as "cpu.service". */
static const char *unescaped(const char *name) {
    return name + (*name == '_');
}

char *cgroup_of_unit(const char *root, const char *unit) {
    g_autoptr(GPtrArray) folders = list_tree(root, ".slice");
    for (guint i = 1; i < folders->len; i++)
        if (g_str_equal(unescaped(strrchr(folders->pdata[i], '/') + 1), unit))
            return g_strdup(folders->pdata[i]);
    return NULL;
}

bool cgroup_add_processes(const char *folder, GHashTable *pids) {
    g_autoptr(GPtrArray) folders = list_tree(folder, "");
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *path = g_build_filename(folders->pdata[i], "cgroup.procs", NULL);
        g_autofree char *list = NULL;
        /* A threaded cgroup has no list: its processes are on that of one above it. */
        if (!g_file_get_contents(path, &list, NULL, NULL) && i == 0)
            return false;
        for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
            pid_t pid = (pid_t)g_ascii_strtoll(line, NULL, 10);
            if (pid > 0)
                g_hash_table_add(pids, GINT_TO_POINTER(pid));
        }
    }
    return true;
}

bool has_unit_suffix(const char *name) {
    static const char *const suffixes[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(name, suffixes[i]))
            return true;
    return false;
}

/* "ID", or "RUNTIME-ID.scope". conmon watches a container from outside it. */
static char *container_named_by(const char *name) {
    if (g_str_has_prefix(name, LXC_PREFIX))
        return g_strdup(name + strlen(LXC_PREFIX));
    const char *id = name;
    for (const char *each = name; *each; each++)
        id = *each == '-' || *each == ':' ? each + 1 : id;
    bool is_id = strspn(id, "0123456789abcdef") == CONTAINER_ID_DIGITS &&
                 (!id[CONTAINER_ID_DIGITS] || g_str_equal(id + CONTAINER_ID_DIGITS, ".scope"));
    return is_id && !strstr(name, "conmon") ? g_strndup(id, CONTAINER_ID_SHOWN) : NULL;
}

/* The outermost of each counts: what lies below a unit or a container is its own affair. */
struct cgroup_owner cgroup_owner(const char *path) {
    struct cgroup_owner owner = {0};
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name && !(owner.container = container_named_by(*name)); name++)
        if (!owner.unit && has_unit_suffix(*name))
            owner.unit = g_strdup(unescaped(*name));
    return owner;
}
