#include "profile/symbolizer/keeper.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

#include "profile/published/process_files.h"

static char *root_key(const char *process) {
    g_autofree char *root_path = g_build_filename(process, "root", NULL);
    g_autofree char *mounts_path = g_build_filename(process, "ns/mnt", NULL);
    struct stat root;
    struct stat mounts;
    if (stat(root_path, &root) < 0 || stat(mounts_path, &mounts) < 0)
        return NULL;
    return g_strdup_printf("%ju %ju %ju", (uintmax_t)mounts.st_ino, (uintmax_t)root.st_dev,
                           (uintmax_t)root.st_ino);
}

void keeper_init(struct keeper *keeper) {
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    *keeper = (struct keeper){
        .roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .held = g_array_new(FALSE, FALSE, sizeof(int)),
        .limit = (unsigned)MIN(descriptors.rlim_cur / 2, G_MAXINT),
    };
    removed_files_init(&keeper->removed);
    char *own = root_key("/proc/self");
    if (own)
        g_hash_table_insert(keeper->roots, own, GINT_TO_POINTER(AT_FDCWD));
}

void keeper_clear(struct keeper *keeper) {
    for (unsigned i = 0; i < keeper->held->len; i++)
        close(g_array_index(keeper->held, int, i));
    removed_files_clear(&keeper->removed);
    g_array_unref(keeper->held);
    g_hash_table_unref(keeper->roots);
}

int keeper_hold(struct keeper *keeper, int fd, enum keep_priority priority) {
    if (fd < 0)
        return -1;
    if (keeper->held->len >= (priority == KEEP_IF_ROOMY ? keeper->limit / 2 : keeper->limit)) {
        close(fd);
        return -1;
    }
    g_array_append_val(keeper->held, fd);
    return fd;
}

bool keeper_root(struct keeper *keeper, pid_t pid, int *root) {
    g_autofree char *process = g_strdup_printf("/proc/%d", pid);
    g_autofree char *key = root_key(process);
    gpointer known;
    if (!key)
        return false;
    if (g_hash_table_lookup_extended(keeper->roots, key, NULL, &known)) {
        *root = GPOINTER_TO_INT(known);
        return true;
    }
    int fd = keeper_hold(keeper, process_open_root(pid, NULL), KEEP_IF_POSSIBLE);
    if (fd < 0)
        return false;
    /* Without this, the mounts below the root, such as /tmp, go when the last process does. */
    g_autofree char *mounts = g_build_filename(process, "ns/mnt", NULL);
    keeper_hold(keeper, open(mounts, O_RDONLY | O_CLOEXEC), KEEP_IF_POSSIBLE);
    g_hash_table_insert(keeper->roots, g_steal_pointer(&key), GINT_TO_POINTER(fd));
    *root = fd;
    return true;
}
