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

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "profile/model/timeline.h"
#include "profile/sampling/wait_stacks.h"

/* Past this many, records stay with the kernel, which counts those that it then drops. */
#define BACKLOG_MAX 200000
#define SHORTEST_SLICE_NS 100000
#define READS_BETWEEN_DRAINS 32
/* Switches that are further apart have another thread between them. */
#define HANDOVER_NS 5000

struct drainer {
    struct drained_buffer *buffers;
    GHashTable **sampled_by; /* for each buffer, by tid: the id of the event whose samples count */
    guint count;
    const struct perf_event_attr *attr;
    struct wait_probes *probes;
    int stop_fd;
    GThread *thread;
    GArray *collected;

    pthread_mutex_t lock; /* for the buffers and the rest; ThreadSanitizer cannot see a GMutex */
    struct sample_queue *samples;
    struct waits *waits; /* NULL without probes, and after their end */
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

static void take_sample(const struct sample *sample, gpointer context) {
    struct drainer *drainer = context;
    const struct record brief = {RECORD_SAMPLE,
                                 .sample = {sample->time, .pid = sample->pid, .tid = sample->tid,
                                            .cgroup = sample->cgroup, .state = sample->state,
                                            .registers.pc = sample->registers.pc}};
    if (sample_queue_push(drainer->samples, sample))
        g_array_append_val(drainer->backlog, brief);
    else
        drainer->dropped++;
}

/* The timer runs on during a switch, and its samples go to the next thread, whose wait has
 * therefore ended when the other began. */
static void add_switch(struct waits *waits, struct drained_buffer *buffer,
                       struct context_switch change) {
    buffer->last_time = change.time;
    if (change.state != THREAD_RUNNING)
        buffer->left_at = change.time;
    else if (change.time - buffer->left_at < HANDOVER_NS)
        change.lead_ns = (uint32_t)(change.time - buffer->left_at);
    waits_add_switch(waits, change);
}

/* Makes a thread known before its first switch. */
static void add_running(struct waits *waits, pid_t pid, pid_t tid, uint64_t time) {
    waits_add_switch(waits, (struct context_switch){time, pid, tid, .state = THREAD_RUNNING});
}

static void tell_waits(struct drainer *drainer, struct drained_buffer *buffer,
                       const struct record *record) {
    if (record->type == RECORD_SWITCH) {
        add_switch(drainer->waits, buffer, record->change);
    } else if (record->type == RECORD_SAMPLE) {
        buffer->last_time = record->sample.time;
    } else if (record->type == RECORD_TASK && record->task.type == TASK_EXIT) {
        waits_add_exit(drainer->waits, record->task.tid, record->task.time);
    } else if (record->type == RECORD_TASK && record->task.type == TASK_EXEC) {
        add_running(drainer->waits, record->task.pid, record->task.tid, record->task.time);
    } else if (record->type == RECORD_LOST) {
        waits_add_loss(drainer->waits, buffer->last_time + 1, clock_now_ns());
    }
}

static void take_record(struct drainer *drainer, guint buffer, const uint8_t *bytes) {
    struct record record;
    if (!record_decode(drainer->attr, bytes, &drainer->addresses, &record))
        return;
    if (drainer->waits)
        tell_waits(drainer, &drainer->buffers[buffer], &record);
    if (record.type == RECORD_SWITCH)
        return;
    if (record.type == RECORD_SAMPLE) {
        if (!is_duplicate_sample(drainer->sampled_by[buffer], &record))
            take_sample(&record.sample, drainer);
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
    uint64_t now = clock_now_ns();
    for (guint i = 0; i < drainer->count; i++) {
        struct perf_buffer *buffer = &drainer->buffers[i].buffer;
        for (const uint8_t *bytes; drainer->backlog->len < BACKLOG_MAX &&
                                   (bytes = perf_buffer_peek(buffer, drainer->joined));) {
            take_record(drainer, i, bytes);
            perf_buffer_pop(buffer, bytes);
        }
    }
    if (drainer->waits && drainer->backlog->len < BACKLOG_MAX) {
        add_stacks_of_switches(drainer->waits, drainer->probes);
        sample_queue_enlarge(drainer->samples, waits_most_stacks(drainer->waits));
        waits_advance(drainer->waits, now);
    }
}

static void read_long_waits(struct drainer *drainer, uint64_t now) {
    g_autoptr(GArray) found = waits_to_read(drainer->waits, now);
    for (guint i = 0; i < found->len; i++) {
        const struct context_switch *wait = &g_array_index(found, struct context_switch, i);
        read_stack_of_thread(drainer->waits, drainer->probes, wait->pid, wait->tid);
        if ((i + 1) % READS_BETWEEN_DRAINS == 0)
            drain(drainer);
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
    /* Or it would miss just those waits that a busy processor causes. Unlike real-time priority,
     * this leaves others a share, and stays within our cgroup's. */
    if (drainer->probes)
        setpriority(PRIO_PROCESS, 0, PRIO_MIN);
    ask_for_prompt_wakeups();
    g_autofree struct pollfd *polled = g_new(struct pollfd, drainer->count + 1);
    for (guint i = 0; i < drainer->count; i++)
        polled[i] = (struct pollfd){.fd = drainer->buffers[i].event_fd, .events = POLLIN};
    struct pollfd *stop = &polled[drainer->count];
    *stop = (struct pollfd){.fd = drainer->stop_fd, .events = POLLIN};
    int timeout = drainer->probes ? 1 : -1;
    while (TEMP_FAILURE_RETRY(poll(polled, drainer->count + 1, timeout)) >= 0 && !stop->revents) {
        pthread_mutex_lock(&drainer->lock);
        drain(drainer);
        if (drainer->waits && drainer->backlog->len < BACKLOG_MAX) {
            uint64_t now = clock_now_ns();
            read_long_waits(drainer, now);
            timeout = waits_pause(drainer->waits, now);
        }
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
                              const struct perf_event_attr *attr, struct wait_probes *probes,
                              struct sample_queue *samples, GError **error) {
    struct drainer *drainer = g_new(struct drainer, 1);
    *drainer = (struct drainer){
        .buffers = buffers,
        .sampled_by = g_new(GHashTable *, count),
        .count = count,
        .attr = attr,
        .probes = probes,
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .collected = new_records(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .samples = samples,
        .waits = probes ? waits_new(take_sample, drainer) : NULL,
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
    g_clear_pointer(&drainer->waits, waits_free);
    g_array_unref(drainer->collected);
    g_array_unref(drainer->backlog);
    munmap(drainer->joined, RECORD_MAX_SIZE);
    close_if_open(drainer->stop_fd);
    g_free(drainer);
}

void drainer_add_thread(struct drainer *drainer, pid_t pid, pid_t tid) {
    pthread_mutex_lock(&drainer->lock);
    add_running(drainer->waits, pid, tid, clock_now_ns());
    read_stack_of_thread(drainer->waits, drainer->probes, pid, tid);
    pthread_mutex_unlock(&drainer->lock);
}

void drainer_flush_waits(struct drainer *drainer, uint64_t time) {
    pthread_mutex_lock(&drainer->lock);
    drain(drainer);
    waits_flush(drainer->waits, time);
    pthread_mutex_unlock(&drainer->lock);
}

void drainer_end_waits(struct drainer *drainer) {
    pthread_mutex_lock(&drainer->lock);
    drain(drainer);
    read_long_waits(drainer, TIME_NEVER);
    uint64_t now = clock_now_ns();
    drain(drainer);
    waits_flush(drainer->waits, now);
    g_clear_pointer(&drainer->waits, waits_free);
    pthread_mutex_unlock(&drainer->lock);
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
