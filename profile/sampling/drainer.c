#include "profile/sampling/drainer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

/* Past this many, records stay with the kernel, which counts those that it then drops. */
#define BACKLOG_MAX 200000
#define SHORTEST_SLICE_NS 100000

struct drainer {
    struct drained_buffer *buffers;
    GHashTable **sampled_by; /* for each buffer, by tid: the id of the event whose samples count */
    guint count;
    const struct perf_event_attr *attr;
    int stop_fd;
    GThread *thread;
    GArray *collected;

    pthread_mutex_t lock; /* for the buffers and the rest; ThreadSanitizer cannot see a GMutex */
    struct sample_queue *samples;
    GArray *backlog;
    uint64_t dropped;
    uint8_t *joined; /* a record that went round the end of its buffer */
    struct address_buffer addresses;
};

/* A thread born while we attach may inherit an event and get one of its own too. */
static bool is_duplicate_sample(GHashTable *sampled_by, const struct record *record) {
    if (record->id == 0)
        return false;
    gpointer tid = GINT_TO_POINTER(record->sample.tid);
    gpointer first = g_hash_table_lookup(sampled_by, tid);
    if (!first)
        g_hash_table_insert(sampled_by, tid, GSIZE_TO_POINTER(record->id));
    return first && first != GSIZE_TO_POINTER(record->id);
}

static void take_sample(struct drainer *drainer, const struct sample *sample) {
    const struct record brief = {RECORD_SAMPLE,
                                 .sample = {sample->time, .pid = sample->pid, .tid = sample->tid,
                                            .registers.pc = sample->registers.pc}};
    if (sample_queue_push(drainer->samples, sample))
        g_array_append_val(drainer->backlog, brief);
    else
        drainer->dropped++;
}

static void take_record(struct drainer *drainer, guint buffer, const uint8_t *bytes) {
    struct record record;
    if (!record_decode(drainer->attr, bytes, &drainer->addresses, &record))
        return;
    if (record.type == RECORD_SAMPLE) {
        if (!is_duplicate_sample(drainer->sampled_by[buffer], &record))
            take_sample(drainer, &record.sample);
        return;
    }
    if (record.type == RECORD_TASK) {
        record.task.text = g_strdup(record.task.text);
        bool begins_or_ends = record.task.type == TASK_FORK || record.task.type == TASK_EXIT;
        for (guint i = 0; begins_or_ends && i < drainer->count; i++)
            g_hash_table_remove(drainer->sampled_by[i], GINT_TO_POINTER(record.task.tid));
    }
    g_array_append_val(drainer->backlog, record);
}

static void drain(struct drainer *drainer) {
    for (guint i = 0; i < drainer->count; i++) {
        struct perf_buffer *buffer = &drainer->buffers[i].buffer;
        for (const uint8_t *bytes; drainer->backlog->len < BACKLOG_MAX &&
                                   (bytes = perf_buffer_peek(buffer, drainer->joined));) {
            take_record(drainer, i, bytes);
            perf_buffer_pop(buffer, bytes);
        }
    }
}

/* From Linux 6.12, a thread that asks for short turns gets them sooner, and needs no privilege. */
static void ask_for_prompt_wakeups(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = {sizeof attr, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
              .runtime = SHORTEST_SLICE_NS};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attr, 0);
}

static gpointer drain_until_stopped(gpointer context) {
    struct drainer *drainer = context;
    ask_for_prompt_wakeups();
    g_autofree struct pollfd *waits = g_new(struct pollfd, drainer->count + 1);
    for (guint i = 0; i < drainer->count; i++)
        waits[i] = (struct pollfd){.fd = drainer->buffers[i].event_fd, .events = POLLIN};
    struct pollfd *stop = &waits[drainer->count];
    *stop = (struct pollfd){.fd = drainer->stop_fd, .events = POLLIN};
    while (TEMP_FAILURE_RETRY(poll(waits, drainer->count + 1, -1)) > 0 && !stop->revents) {
        pthread_mutex_lock(&drainer->lock);
        drain(drainer);
        pthread_mutex_unlock(&drainer->lock);
    }
    return NULL;
}

static void clear_record(gpointer item) {
    const struct record *record = item;
    if (record->type == RECORD_TASK)
        g_free((char *)record->task.text);
}

static GArray *new_records(void) {
    GArray *records = g_array_new(FALSE, FALSE, sizeof(struct record));
    g_array_set_clear_func(records, clear_record);
    return records;
}

struct drainer *drainer_start(struct drained_buffer *buffers, guint count,
                              const struct perf_event_attr *attr, struct sample_queue *samples,
                              GError **error) {
    struct drainer *drainer = g_new(struct drainer, 1);
    *drainer = (struct drainer){
        .buffers = buffers,
        .sampled_by = g_new(GHashTable *, count),
        .count = count,
        .attr = attr,
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .collected = new_records(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .samples = samples,
        .backlog = new_records(),
        .joined = map_undumped(RECORD_MAX_SIZE),
    };
    for (guint i = 0; i < count; i++)
        drainer->sampled_by[i] = g_hash_table_new(NULL, NULL);
    if (drainer->stop_fd >= 0)
        drainer->thread = g_thread_try_new("drainer", drain_until_stopped, drainer, NULL);
    if (drainer->thread)
        return drainer;
    fail_with(error, ERROR_SYSTEM,
              "cannot start the thread that reads samples; raise `ulimit -v`, `-u` or `-n`");
    drainer_stop(drainer);
    return NULL;
}

void drainer_stop(struct drainer *drainer) {
    if (drainer->thread) {
        eventfd_write(drainer->stop_fd, 1);
        g_thread_join(drainer->thread);
    }
    for (guint i = 0; i < drainer->count; i++)
        g_hash_table_unref(drainer->sampled_by[i]);
    g_free(drainer->sampled_by);
    g_array_unref(drainer->collected);
    g_array_unref(drainer->backlog);
    munmap(drainer->joined, RECORD_MAX_SIZE);
    close_if_open(drainer->stop_fd);
    g_free(drainer);
}

const GArray *drainer_collect(struct drainer *drainer, uint64_t *dropped) {
    GArray *emptied = g_array_set_size(drainer->collected, 0);
    pthread_mutex_lock(&drainer->lock);
    drain(drainer);
    drainer->collected = drainer->backlog;
    drainer->backlog = emptied;
    *dropped = drainer->dropped;
    pthread_mutex_unlock(&drainer->lock);
    return drainer->collected;
}
