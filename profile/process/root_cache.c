#include "profile/process/root_cache.h"

#include <fcntl.h>
#include <stdint.h>

#include "base/file.h"

struct root {
    int folder;
    int mounts; /* keeps the mounts below the root, such as /tmp, after the last process exits */
};

static char *root_key(pid_t thread) {
    g_autofree char *path = process_path(thread, "root");
    uint64_t mounts = process_namespace(thread, "mnt");
    struct stat root;
    if (!mounts || stat(path, &root) < 0)
        return NULL;
    return g_strdup_printf("%ju %ju %ju", (uintmax_t)mounts, (uintmax_t)root.st_dev,
                           (uintmax_t)root.st_ino);
}

static void root_free(gpointer element) {
    struct root *root = element;
    close_if_open(root->folder);
    close_if_open(root->mounts);
    g_free(root);
}

static void add_root(struct root_cache *cache, char *key, struct root root) {
    g_hash_table_insert(cache->roots, key, g_memdup2(&root, sizeof root));
}

void root_cache_init(struct root_cache *cache) {
    cache->roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, root_free);
    char *own = root_key(OWN_PROCESS);
    if (own)
        add_root(cache, own, (struct root){AT_FDCWD, -1});
}

void root_cache_clear(struct root_cache *cache) {
    g_hash_table_unref(cache->roots);
}

void root_cache_get(struct root_cache *cache, pid_t pid, int *root) {
    pid_t thread = process_live_thread(pid);
    g_autofree char *key = root_key(thread);
    const struct root *known = key ? g_hash_table_lookup(cache->roots, key) : NULL;
    if (known)
        *root = known->folder;
    int folder =
        key && !known ? hold_descriptor(process_open_root(pid, NULL), HOLD_IF_POSSIBLE) : -1;
    if (folder < 0)
        return;
    g_autofree char *mounts = process_path(thread, "ns/mnt");
    add_root(cache, g_steal_pointer(&key),
             (struct root){folder, open(mounts, O_RDONLY | O_CLOEXEC)});
    *root = folder;
}

static gboolean is_unused(G_GNUC_UNUSED gpointer key, gpointer value, gpointer in_use) {
    const struct root *root = value;
    return root->folder != AT_FDCWD &&
           !g_hash_table_contains(in_use, GINT_TO_POINTER(root->folder));
}

void root_cache_keep_only(struct root_cache *cache, GHashTable *in_use) {
    g_hash_table_foreach_remove(cache->roots, is_unused, in_use);
}
