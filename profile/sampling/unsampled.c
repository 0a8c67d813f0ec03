/* When an exec gains privileges, the kernel takes our events off the process. We then get
 * records of the exec and of an exit, with none of the mappings that every program begins with. */
#include "profile/sampling/unsampled.h"

#include "base/proc_files.h"
#include "profile/process/threads.h"

/* Both records come from one system call, and only preemption puts them further apart. */
#define SAME_CALL_NS 100000

struct exec {
    pid_t tid;
    uint64_t time;
    char name[THREAD_NAME_SIZE];
};

struct unsampled {
    GHashTable *execs; /* struct exec by pid, until its first mapping */
    /* Sets of names. Lost records could account for those that are only likely. */
    GHashTable *privileged, *likely_privileged;
    GHashTable *sampled_processors, *new_processors; /* sets of numbers */
};

static void add_processors(GHashTable *set, GHashTable *except) {
    g_autoptr(GArray) online = online_processors();
    for (guint i = 0; i < online->len; i++) {
        gpointer number = GINT_TO_POINTER(g_array_index(online, int, i));
        if (!g_hash_table_contains(except, number))
            g_hash_table_add(set, number);
    }
}

struct unsampled *unsampled_new(void) {
    struct unsampled *unsampled = g_new(struct unsampled, 1);
    *unsampled = (struct unsampled){
        .execs = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .privileged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .likely_privileged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .sampled_processors = g_hash_table_new(NULL, NULL),
        .new_processors = g_hash_table_new(NULL, NULL),
    };
    add_processors(unsampled->sampled_processors, unsampled->new_processors);
    return unsampled;
}

void unsampled_free(struct unsampled *unsampled) {
    g_hash_table_unref(unsampled->execs);
    g_hash_table_unref(unsampled->privileged);
    g_hash_table_unref(unsampled->likely_privileged);
    g_hash_table_unref(unsampled->sampled_processors);
    g_hash_table_unref(unsampled->new_processors);
    g_free(unsampled);
}

void unsampled_take_event(struct unsampled *unsampled, const struct task_event *event) {
    gpointer pid = GINT_TO_POINTER(event->pid);
    const struct exec *exec = g_hash_table_lookup(unsampled->execs, pid);
    if (exec && event->type == TASK_EXIT && event->tid == exec->tid) {
        g_hash_table_add(unsampled->likely_privileged, g_strdup(exec->name));
        if (event->time - exec->time < SAME_CALL_NS)
            g_hash_table_add(unsampled->privileged, g_strdup(exec->name));
    }
    g_hash_table_remove(unsampled->execs, pid);
    if (event->type != TASK_EXEC)
        return;
    struct exec *kept = g_memdup2(&(struct exec){event->tid, .time = event->time}, sizeof *kept);
    g_strlcpy(kept->name, event->text, sizeof kept->name);
    g_hash_table_insert(unsampled->execs, pid, kept);
}

void unsampled_check_processors(struct unsampled *unsampled) {
    add_processors(unsampled->new_processors, unsampled->sampled_processors);
}

bool unsampled_describe(struct unsampled *unsampled, struct profile *profile) {
    bool has_all_records =
        profile->info.lost_samples == 0 && g_hash_table_size(unsampled->new_processors) == 0;
    g_autofree char **programs = (char **)g_hash_table_get_keys_as_array(
        has_all_records ? unsampled->likely_privileged : unsampled->privileged, NULL);
    for (char **program = programs; *program; program++)
        profile_note(profile,
                     "%s and its children were not sampled: the kernel stops sampling at a program "
                     "that is set-user-id or set-group-id, has file capabilities, or is "
                     "unreadable; start it first, and record it as root with -p",
                     *program);
    g_autoptr(GList) processors = g_hash_table_get_keys(unsampled->new_processors);
    g_autoptr(GString) numbers = g_string_new(NULL);
    for (const GList *each = processors; each; each = each->next)
        g_string_append_printf(numbers, "%s %d", each->prev ? "," : "",
                               GPOINTER_TO_INT(each->data));
    if (processors)
        profile_note(profile,
                     "processor%s%s came online during the recording, and whatever ran there was "
                     "not sampled; record again",
                     processors->next ? "s" : "", numbers->str);
    g_hash_table_remove_all(unsampled->privileged);
    g_hash_table_remove_all(unsampled->likely_privileged);
    return *programs || processors;
}
