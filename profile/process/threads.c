#include "profile/process/threads.h"

#define THREAD_NAME_SIZE 16

struct timed_name {
    uint64_t since;
    char name[THREAD_NAME_SIZE];
};

/* All the threads that had one id, one after another. */
struct thread {
    GArray *names; /* struct timed_name, oldest first */
    pid_t pid;
    uint64_t last_event;
    bool alive;
    unsigned alive_in_process; /* where the id is a process's */
};

struct threads {
    GHashTable *by_id;
};

static void thread_free(gpointer data) {
    struct thread *thread = data;
    g_array_unref(thread->names);
    g_free(thread);
}

struct threads *threads_new(void) {
    struct threads *threads = g_new(struct threads, 1);
    threads->by_id = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
    return threads;
}

void threads_free(struct threads *threads) {
    g_hash_table_unref(threads->by_id);
    g_free(threads);
}

static struct thread *thread_with_id(struct threads *threads, pid_t id) {
    struct thread *thread = g_hash_table_lookup(threads->by_id, GINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->names = g_array_new(FALSE, FALSE, sizeof(struct timed_name));
        g_hash_table_insert(threads->by_id, GINT_TO_POINTER(id), thread);
    }
    return thread;
}

bool threads_apply(struct threads *threads, const struct task_event *event) {
    if (event->type == TASK_MAP)
        return false;
    struct thread *thread = thread_with_id(threads, event->tid);
    struct thread *process = thread_with_id(threads, event->pid);
    thread->pid = process->pid = event->pid;
    thread->last_event = process->last_event = event->time;
    if (event->type == TASK_EXIT) {
        bool was_alive = thread->alive;
        thread->alive = false;
        return was_alive && process->alive_in_process > 0 && --process->alive_in_process == 0;
    }

    bool new_process = event->type == TASK_FORK && event->pid == event->tid && event->time > 0;
    if (new_process || event->type == TASK_EXEC)
        process->alive_in_process = 1;
    else if (!thread->alive)
        process->alive_in_process++;
    thread->alive = true;

    const char *text = event->type == TASK_FORK
                           ? threads_name_at(threads, event->parent.tid, event->time)
                           : event->text;
    struct timed_name name = {.since = event->time};
    g_strlcpy(name.name, text ?: "", sizeof name.name);
    g_array_append_val(thread->names, name);
    return false;
}

const char *threads_name_at(const struct threads *threads, pid_t tid, uint64_t time) {
    const struct thread *thread = g_hash_table_lookup(threads->by_id, GINT_TO_POINTER(tid));
    if (!thread || thread->names->len == 0)
        return NULL;
    guint low = 0;
    guint high = thread->names->len;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(thread->names, struct timed_name, middle).since <= time)
            low = middle;
        else
            high = middle;
    }
    return g_array_index(thread->names, struct timed_name, low).name;
}

void threads_evict(struct threads *threads, uint64_t time, GHashTable *kept_pids) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, threads->by_id);
    for (struct thread *thread; g_hash_table_iter_next(&each, NULL, (gpointer *)&thread);)
        if (!thread->alive && !thread->alive_in_process && thread->last_event < time &&
            !g_hash_table_contains(kept_pids, GINT_TO_POINTER(thread->pid)))
            g_hash_table_iter_remove(&each);
}
