#include "profile/process/cgroup_owners.h"

#include "base/clock.h"

/* Finding one again takes a walk through the tree. */
#define IDLE_NS (60 * NS_PER_SECOND)

struct entry {
    uint64_t id;
    uint64_t last_sample;
    struct cgroup_owner owner;
};

struct cgroup_owners {
    const char *root; /* NULL where the ids are of no use */
    GHashTable *entries;
};

static void entry_free(gpointer pointer) {
    struct entry *entry = pointer;
    g_free(entry->owner.unit);
    g_free(entry->owner.container);
    g_free(entry);
}

struct cgroup_owners *cgroup_owners_new(void) {
    struct cgroup_owners owners = {
        cgroup_root(NULL), g_hash_table_new_full(g_int64_hash, g_int64_equal, entry_free, NULL)};
    return g_memdup2(&owners, sizeof owners);
}

void cgroup_owners_free(struct cgroup_owners *owners) {
    g_hash_table_unref(owners->entries);
    g_free(owners);
}

void cgroup_owners_add_sample(struct cgroup_owners *owners, uint64_t cgroup, uint64_t time) {
    if (!cgroup || !owners->root)
        return;
    struct entry *entry = g_hash_table_lookup(owners->entries, &cgroup);
    if (!entry) {
        g_autofree char *folder = cgroup_with_id(owners->root, cgroup);
        entry = g_new(struct entry, 1);
        *entry = (struct entry){cgroup, .owner = cgroup_owner(folder ?: "")};
        g_hash_table_add(owners->entries, entry);
    }
    entry->last_sample = time;
}

struct cgroup_owner cgroup_owners_find(const struct cgroup_owners *owners, uint64_t cgroup) {
    const struct entry *entry = g_hash_table_lookup(owners->entries, &cgroup);
    return entry ? entry->owner : (struct cgroup_owner){0};
}

void cgroup_owners_evict(struct cgroup_owners *owners, uint64_t time) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, owners->entries);
    for (struct entry *entry; g_hash_table_iter_next(&each, (gpointer *)&entry, NULL);)
        if (entry->last_sample + IDLE_NS < time)
            g_hash_table_iter_remove(&each);
}
