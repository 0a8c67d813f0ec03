#include "profile/process/threads.h"

#include <ctype.h>
#include <string.h>

#include "base/process.h"
#include "profile/model/timeline.h"

/* From publishing a whole name to telling the kernel, on a busy machine. */
#define RENAME_DELAY_NS 2000000000

struct timed_name {
    uint64_t since;
    uint64_t until;
    pid_t pid;
    pid_t inner_id; /* -1 until it is asked for */
    bool is_first;  /* of a new thread */
    char name[THREAD_NAME_SIZE];
};

struct threads {
    GHashTable *names; /* by tid: struct timed_name, oldest first, of all threads that had the id */
    GHashTable *live;  /* by pid: a set of tids */
};

struct threads *threads_new(void) {
    struct threads *threads = g_new(struct threads, 1);
    threads->names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    threads->live = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    return threads;
}

void threads_free(struct threads *threads) {
    g_hash_table_unref(threads->names);
    g_hash_table_unref(threads->live);
    g_free(threads);
}

static void update_name(struct threads *threads, const struct task_event *event) {
    const char *text = event->type == TASK_FORK
                           ? threads_name_at(threads, event->parent.tid, event->time)
                           : event->text;
    GArray *names = g_hash_table_lookup(threads->names, GINT_TO_POINTER(event->tid));
    if (names) {
        struct timed_name *last = &g_array_index(names, struct timed_name, names->len - 1);
        /* Attaching may have found its name, and come too late for its parent's. */
        bool was_found = last->since == 0 && last->until == TIME_NEVER;
        if (was_found && event->type == TASK_FORK && !(text && *text))
            return;
        last->until = MIN(last->until, event->time);
    }
    if (event->type == TASK_EXIT)
        return;
    struct timed_name name = {.since = event->time,
                              .until = TIME_NEVER,
                              .pid = event->pid,
                              .inner_id = -1,
                              .is_first = event->type == TASK_FORK};
    g_strlcpy(name.name, text ?: "", sizeof name.name);
    if (!names) {
        names = g_array_new(FALSE, FALSE, sizeof name);
        g_hash_table_insert(threads->names, GINT_TO_POINTER(event->tid), names);
    }
    g_array_append_val(names, name);
}

bool threads_apply(struct threads *threads, const struct task_event *event) {
    if (event->type == TASK_MAP)
        return false;
    update_name(threads, event);
    gpointer pid = GINT_TO_POINTER(event->pid), tid = GINT_TO_POINTER(event->tid);
    GHashTable *live = g_hash_table_lookup(threads->live, pid);
    if (event->type == TASK_EXIT) {
        bool was_last = live && g_hash_table_remove(live, tid) && g_hash_table_size(live) == 0;
        if (was_last)
            g_hash_table_remove(threads->live, pid);
        return was_last;
    }
    if (!live || event->type == TASK_EXEC || task_event_forks_process(event)) {
        live = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(threads->live, pid, live);
    }
    g_hash_table_add(live, tid);
    return false;
}

void threads_end_process(struct threads *threads, struct task_event exit) {
    GHashTable *live = g_hash_table_lookup(threads->live, GINT_TO_POINTER(exit.pid));
    g_autoptr(GList) tids = live ? g_hash_table_get_keys(live) : NULL;
    for (const GList *each = tids; each; each = each->next) {
        exit.tid = GPOINTER_TO_INT(each->data);
        threads_apply(threads, &exit);
    }
}

static struct timed_name *name_at(const struct threads *threads, pid_t tid, uint64_t time) {
    const GArray *names = g_hash_table_lookup(threads->names, GINT_TO_POINTER(tid));
    if (!names)
        return NULL;
    guint low = 0;
    guint high = names->len;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(names, struct timed_name, middle).since <= time)
            low = middle;
        else
            high = middle;
    }
    return &g_array_index(names, struct timed_name, low);
}

const char *threads_name_at(const struct threads *threads, pid_t tid, uint64_t time) {
    const struct timed_name *name = name_at(threads, tid, time);
    return name ? name->name : NULL;
}

/* A JVM tells the kernel its own variant of UTF-8, and JDK 26 puts ".." for a name's middle. */
static bool is_cut_from(const char *cut, const char *whole) {
    size_t length = 0;
    while (cut[length] && cut[length] == whole[length])
        length++;
    if (!cut[length])
        return !whole[length] || length == THREAD_NAME_SIZE - 1;
    const char *gap = strstr(cut, "..");
    return !isascii(cut[length] & whole[length]) || (gap && gap <= cut + length);
}

bool threads_kept_name(const struct threads *threads, pid_t tid, const char *whole, uint64_t since,
                       uint64_t time) {
    const struct timed_name *then = name_at(threads, tid, since),
                            *now = name_at(threads, tid, time);
    if (!now || (now == then && now->since <= since))
        return true;
    /* `then` is `now` here where the earlier names are evicted, or are of no thread that we saw. */
    return (now == then || now == then + 1) && !now->is_first &&
           now->since - since < RENAME_DELAY_NS && is_cut_from(now->name, whole);
}

pid_t threads_inner_id(struct threads *threads, pid_t tid, uint64_t time) {
    struct timed_name *name = name_at(threads, tid, time);
    if (!name)
        return 0;
    /* The thread may have ended since it had an earlier name. */
    const struct timed_name *oldest = name_at(threads, tid, 0), *known = name;
    while (known->inner_id < 0 && !known->is_first && known > oldest)
        known--;
    name->inner_id = known->inner_id;
    struct process_identity identity;
    if (name->inner_id < 0)
        name->inner_id = thread_identify(name->pid, tid, &identity, NULL) ? identity.inner_tid : 0;
    return name->inner_id;
}

void threads_evict(struct threads *threads, uint64_t time, GHashTable *kept_pids) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, threads->names);
    for (GArray *names; g_hash_table_iter_next(&each, NULL, (gpointer *)&names);) {
        guint kept = 0;
        for (guint i = 0; i < names->len; i++) {
            struct timed_name name = g_array_index(names, struct timed_name, i);
            if (name.until >= time || g_hash_table_contains(kept_pids, GINT_TO_POINTER(name.pid)))
                g_array_index(names, struct timed_name, kept++) = name;
        }
        g_array_set_size(names, kept);
        if (kept == 0)
            g_hash_table_iter_remove(&each);
    }
}
