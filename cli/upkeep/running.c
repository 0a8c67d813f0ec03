#include "cli/upkeep/running.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

struct running_processes {
    GHashTable *pids;
    GArray *identities; /* of struct process_identity */
    GHashTable *mapped;
};

/* On btrfs and overlayfs, /proc gives another device than stat does. So a file has two keys. */
static char *key_by_device(uint64_t inode, dev_t device) {
    return g_strdup_printf("%" PRIu64 " on %ju", inode, (uintmax_t)device);
}

static char *key_by_name(uint64_t inode, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return g_strdup_printf("%" PRIu64 " as %s", inode, name);
}

static void add_process(struct running_processes *running, pid_t pid) {
    g_hash_table_add(running->pids, GINT_TO_POINTER(pid));
    struct process_identity identity;
    if (process_identify(pid, &identity, NULL))
        g_array_append_val(running->identities, identity);
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (!mapping->inode)
            continue;
        g_hash_table_add(running->mapped, key_by_device(mapping->inode, mapping->device));
        g_hash_table_add(running->mapped, key_by_name(mapping->inode, mapping->path));
    }
}

struct running_processes *running_processes_read(GError **error) {
    g_autoptr(RunningProcesses) running = g_new(struct running_processes, 1);
    *running = (struct running_processes){
        .pids = g_hash_table_new(NULL, NULL),
        .identities = g_array_new(FALSE, FALSE, sizeof(struct process_identity)),
        .mapped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_autoptr(GArray) pids = all_processes();
    for (guint i = 0; i < pids->len; i++)
        add_process(running, g_array_index(pids, pid_t, i));
    if (running_has_pid(running, getpid()))
        return g_steal_pointer(&running);
    fail_with(error, ERROR_SYSTEM, "cannot tell which processes are running: mount /proc");
    return NULL;
}

void running_processes_free(struct running_processes *running) {
    g_hash_table_unref(running->pids);
    g_array_unref(running->identities);
    g_hash_table_unref(running->mapped);
    g_free(running);
}

bool running_has_pid(const struct running_processes *running, pid_t pid) {
    return g_hash_table_contains(running->pids, GINT_TO_POINTER(pid));
}

static const struct process_identity *identity_at(const struct running_processes *running,
                                                  unsigned index) {
    return &g_array_index(running->identities, struct process_identity, index);
}

/* The journal's producer and we have each read the start in our own time namespace. */
static bool started_together(const struct process_identity *process,
                             const struct perfmap_journal_header *header) {
    int64_t offset = header->has_offsets ? header->boottime_offset_ns : process->clock.boottime;
    uint64_t theirs = (uint64_t)clock_start_ns(header->start_ticks, offset);
    uint64_t ours = (uint64_t)clock_start_ns(process->start_ticks, clock_own_offsets().boottime);
    return MIN(theirs - ours, ours - theirs) < (uint64_t)clock_tick_ns();
}

bool running_wrote_journal(const struct running_processes *running,
                           const struct perfmap_journal_header *header) {
    for (unsigned i = 0; i < running->identities->len; i++) {
        const struct process_identity *process = identity_at(running, i);
        if ((uint32_t)process->inner_pid == header->pid &&
            (!header->start_ticks || started_together(process, header)))
            return true;
    }
    return false;
}

bool running_may_have_written(const struct running_processes *running, pid_t pid,
                              const struct stat *status) {
    for (unsigned i = 0; i < running->identities->len; i++) {
        const struct process_identity *process = identity_at(running, i);
        if (process->inner_pid == pid && !written_before(status, process->started))
            return true;
    }
    return false;
}

bool running_maps_file(const struct running_processes *running, const char *name,
                       const struct stat *status) {
    g_autofree char *by_device = key_by_device(status->st_ino, status->st_dev);
    g_autofree char *by_name = key_by_name(status->st_ino, name);
    return g_hash_table_contains(running->mapped, by_device) ||
           g_hash_table_contains(running->mapped, by_name);
}
