#include "profile/sampling/drainer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

/* Past this, records stay with the kernel, which counts those that it then drops. */
#define BACKLOG_MAX ((guint)128 << 20)

struct drainer {
    struct drained_buffer *buffers;
    guint count;
    pthread_mutex_t lock; /* ThreadSanitizer cannot see a GMutex */
    int stop_fd;
    GThread *thread;
};

static gpointer drain_until_stopped(gpointer context) {
    struct drainer *drainer = context;
    g_autofree struct pollfd *waits = g_new(struct pollfd, drainer->count + 1);
    for (guint i = 0; i < drainer->count; i++)
        waits[i] = (struct pollfd){.fd = drainer->buffers[i].event_fd, .events = POLLIN};
    struct pollfd *stop = &waits[drainer->count];
    *stop = (struct pollfd){.fd = drainer->stop_fd, .events = POLLIN};
    while (TEMP_FAILURE_RETRY(poll(waits, drainer->count + 1, -1)) > 0 && !stop->revents) {
        pthread_mutex_lock(&drainer->lock);
        for (guint i = 0; i < drainer->count; i++)
            if (drainer->buffers[i].backlog->len < BACKLOG_MAX / drainer->count)
                perf_buffer_drain(&drainer->buffers[i].buffer, drainer->buffers[i].backlog);
        pthread_mutex_unlock(&drainer->lock);
    }
    return NULL;
}

struct drainer *drainer_start(struct drained_buffer *buffers, guint count, GError **error) {
    struct drainer *drainer = g_new(struct drainer, 1);
    *drainer = (struct drainer){buffers, count, PTHREAD_MUTEX_INITIALIZER,
                                .stop_fd = eventfd(0, EFD_CLOEXEC)};
    for (guint i = 0; i < count; i++) {
        buffers[i].backlog = g_byte_array_new();
        buffers[i].records = g_byte_array_new();
    }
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
    for (guint i = 0; i < drainer->count; i++) {
        g_byte_array_unref(drainer->buffers[i].backlog);
        g_byte_array_unref(drainer->buffers[i].records);
    }
    close_if_open(drainer->stop_fd);
    g_free(drainer);
}

void drainer_collect(struct drainer *drainer) {
    pthread_mutex_lock(&drainer->lock);
    for (struct drained_buffer *each = drainer->buffers; each < drainer->buffers + drainer->count;
         each++) {
        perf_buffer_drain(&each->buffer, each->backlog);
        GByteArray *emptied = g_byte_array_set_size(each->records, 0);
        each->records = each->backlog;
        each->backlog = emptied;
    }
    pthread_mutex_unlock(&drainer->lock);
}
