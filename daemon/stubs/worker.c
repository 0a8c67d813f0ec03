#include "daemon/stubs/worker.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/items.h"
#include "daemon/loop.h"

#define CALLS_PER_CLOCK_READING 512
#define TURN_NS 2000000

/* Belongs to whichever thread took it from a queue, but for the first two members. */
struct call {
    struct request *request; /* the loop's; NULL once the client has gone */
    atomic_bool abandoned;
    const struct stub_descriptor *stub;
    uint64_t count;
    uint64_t made;
    uint64_t spent_ns;
};

struct stub_worker {
    GThread *thread;
    GAsyncQueue *waiting;
    GAsyncQueue *finished;
    int doorbell;
    sd_event_source *source;
    struct stub_scratch *scratch;
};

static struct call last_call;

static void take_turn(struct call *call, struct stub_scratch *scratch) {
    uint64_t start = clock_now_ns();
    while (call->made < call->count && clock_now_ns() - start < TURN_NS) {
        uint64_t count = MIN(call->count - call->made, CALLS_PER_CLOCK_READING);
        stub_exercise(call->stub, scratch, count);
        call->made += count;
    }
    call->spent_ns += clock_now_ns() - start;
}

static void *work(void *context) {
    struct stub_worker *worker = context;
    for (struct call *call; (call = g_async_queue_pop(worker->waiting)) != &last_call;) {
        take_turn(call, worker->scratch);
        if (call->made < call->count && !call->abandoned) {
            g_async_queue_push(worker->waiting, call);
        } else {
            g_async_queue_push(worker->finished, call);
            eventfd_write(worker->doorbell, 1);
        }
    }
    return NULL;
}

static void reply(const struct call *call) {
    reply_item(call->request,
               json_pack("{so sI sI}", "symbol", json_text(call->stub->symbol), "count",
                         (json_int_t)call->made, "nanoseconds", (json_int_t)call->spent_ns));
    reply_done(call->request, NULL);
}

static int on_doorbell(G_GNUC_UNUSED sd_event_source *source, int fd, G_GNUC_UNUSED uint32_t events,
                       void *context) {
    struct stub_worker *worker = context;
    eventfd_t rings;
    eventfd_read(fd, &rings);
    for (struct call *call; (call = g_async_queue_try_pop(worker->finished)); g_free(call))
        if (call->request)
            reply(call);
    return 0;
}

static void abandon(void *state) {
    struct call *call = state;
    call->request = NULL;
    call->abandoned = true;
}

void stub_worker_call(struct stub_worker *worker, struct request *request,
                      const struct stub_descriptor *stub, uint64_t count) {
    struct call *call = g_new(struct call, 1);
    *call = (struct call){.request = request, .stub = stub, .count = count};
    request_continue(request, (struct continuation){.release = abandon, .state = call});
    g_async_queue_push(worker->waiting, call);
}

struct stub_worker *stub_worker_new(sd_event *loop, GError **error) {
    g_autofree struct stub_worker *worker = g_new0(struct stub_worker, 1);
    worker->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int result = worker->doorbell < 0 ? -errno : stub_scratch_open(&worker->scratch);
    if (result < 0) {
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "cannot start the worker: %s",
                    g_strerror(-result));
        return NULL;
    }
    worker->source = reader_new(loop, worker->doorbell, on_doorbell, worker);
    worker->waiting = g_async_queue_new_full(g_free);
    worker->finished = g_async_queue_new_full(g_free);
    worker->thread = g_thread_new("stub-worker", work, worker);
    return g_steal_pointer(&worker);
}

void stub_worker_free(struct stub_worker *worker) {
    g_async_queue_push_front(worker->waiting, &last_call);
    g_thread_join(worker->thread);
    g_async_queue_unref(worker->waiting);
    g_async_queue_unref(worker->finished);
    sd_event_source_disable_unref(worker->source);
    close(worker->doorbell);
    stub_scratch_close(worker->scratch);
    g_free(worker);
}
