#include "profile/sampling/attach.h"

#include <errno.h>

#include "base/process.h"
#include "profile/process/remapped_text.h"
#include "profile/sampling/refusal.h"

/* A thread that has no event yet can start others, which then inherit none: so we scan until no new
 * thread appears. Those that still appear after this many scans are inheriting our events. */
#define MAX_PASSES 8

struct attachment {
    struct sampler *sampler;
    struct recording *recording;
    struct profile *profile;
    pid_t root;
    GHashTable *seen_threads;
    GHashTable *processes; /* the pids of those with a sampled thread */
};

static void add_event(struct recording *recording, struct task_event event) {
    recording_add(recording, &(struct record){.type = RECORD_TASK, .task = event});
}

static void add_mapping(struct recording *recording, pid_t pid,
                        const struct process_mapping *mapping) {
    g_autofree char *path = g_strconcat(*mapping->path ? mapping->path : "//anon",
                                        mapping->deleted ? DELETED_SUFFIX : "", NULL);
    add_event(recording, (struct task_event){.type = TASK_MAP,
                                             .pid = pid,
                                             .tid = pid,
                                             .text = path,
                                             .map = {.start = mapping->start,
                                                     .length = mapping->end - mapping->start,
                                                     .offset = mapping->offset,
                                                     .inode = mapping->inode}});
}

static void add_mappings(struct recording *recording, pid_t pid) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (mapping->executable)
            add_mapping(recording, pid, mapping);
    }
    g_autoptr(GArray) copies = remapped_text_in(pid, mappings);
    for (guint i = 0; i < copies->len; i++)
        add_mapping(recording, pid, &g_array_index(copies, struct process_mapping, i));
}

static void add_name(struct recording *recording, pid_t pid, pid_t tid) {
    g_autofree char *name = thread_name(pid, tid);
    if (name)
        add_event(recording,
                  (struct task_event){.type = TASK_RENAME, .pid = pid, .tid = tid, .text = name});
}

void describe_process(pid_t pid, struct recording *recording) {
    g_autoptr(GArray) threads = threads_of(pid);
    for (guint i = 0; i < threads->len; i++)
        add_name(recording, pid, g_array_index(threads, pid_t, i));
    add_mappings(recording, pid);
}

static bool attach_threads(struct attachment *attachment, pid_t pid, GError **error) {
    g_autoptr(GArray) threads = threads_of(pid);
    for (guint i = 0; i < threads->len; i++) {
        pid_t tid = g_array_index(threads, pid_t, i);
        if (!g_hash_table_add(attachment->seen_threads, GINT_TO_POINTER(tid)))
            continue;
        int cause = sampler_add_thread(attachment->sampler, pid, tid);
        if (cause == ESRCH)
            continue;
        if ((cause == EACCES || cause == EPERM) && pid != attachment->root) {
            profile_note(attachment->profile,
                         "children that belong to another user are left out; run as root");
            continue;
        }
        if (cause != 0)
            return explain_refusal(cause, pid, error);
        add_name(attachment->recording, pid, tid);
        g_hash_table_add(attachment->processes, GINT_TO_POINTER(pid));
    }
    return true;
}

bool attach_to_family(struct sampler *sampler, pid_t pid, struct recording *recording,
                      struct profile *profile, GError **error) {
    g_autoptr(GHashTable) seen_threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    struct attachment attachment = {sampler, recording, profile, pid, seen_threads, processes};
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        guint seen_before = g_hash_table_size(seen_threads);
        g_autoptr(GArray) family = family_of(pid);
        for (guint i = 0; i < family->len; i++)
            if (!attach_threads(&attachment, g_array_index(family, pid_t, i), error))
                return false;
        if (g_hash_table_size(seen_threads) == seen_before)
            break;
    }
    if (!g_hash_table_contains(processes, GINT_TO_POINTER(pid)))
        return explain_refusal(ESRCH, pid, error);

    /* Only now, so that no mapping falls between this list and the kernel's records. */
    GHashTableIter each;
    gpointer process;
    g_hash_table_iter_init(&each, processes);
    while (g_hash_table_iter_next(&each, &process, NULL))
        add_mappings(recording, GPOINTER_TO_INT(process));
    return true;
}
