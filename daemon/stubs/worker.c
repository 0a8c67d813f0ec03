#include "daemon/stubs/worker.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/error.h"
#include "daemon/items.h"
#include "daemon/loop.h"

/* Enough for the stubs to outweigh the clock in a profile. */
#define CALLS_PER_CLOCK_READING 512
#define SLICE_NS 2000000

/* Apart from the first two members, it belongs to the thread that took it from a queue. */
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
    int finished_fd; /* an eventfd */
    struct stub_scratch *scratch;
};

static struct call stop_marker;

uint64_t call_for_a_slice(const struct stub_descriptor *stub, struct stub_scratch *scratch,
                          uint64_t most, uint64_t slice_ns) {
    uint64_t made = 0;
    for (uint64_t end = clock_now_ns() + slice_ns; made < most && clock_now_ns() < end;) {
        uint64_t count = MIN(most - made, CALLS_PER_CLOCK_READING);
        stub_exercise(stub, scratch, count);
        made += count;
    }
    return made;
}

static void *work(void *context) {
    struct stub_worker *worker = context;
    for (struct call *call; (call = g_async_queue_pop(worker->waiting)) != &stop_marker;) {
        uint64_t start = clock_now_ns();
        call->made +=
            call_for_a_slice(call->stub, worker->scratch, call->count - call->made, SLICE_NS);
        call->spent_ns += clock_now_ns() - start;
        if (call->made < call->count && !call->abandoned) {
            g_async_queue_push(worker->waiting, call);
        } else {
            g_async_queue_push(worker->finished, call);
            eventfd_write(worker->finished_fd, 1);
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

static int on_finished(G_GNUC_UNUSED sd_event_source *source, int fd, G_GNUC_UNUSED uint32_t events,
                       void *context) {
    struct stub_worker *worker = context;
    eventfd_t count;
    eventfd_read(fd, &count);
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
    worker->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int result = worker->finished_fd < 0 ? -errno : stub_scratch_open(&worker->scratch);
    if (result < 0) {
        fail_with(error, ERROR_SYSTEM, "cannot start the thread that calls stubs: %s",
                  g_strerror(-result));
        return NULL;
    }
    reader_new(loop, worker->finished_fd, on_finished, worker);
    worker->waiting = g_async_queue_new();
    worker->finished = g_async_queue_new();
    worker->thread = g_thread_new("stub-worker", work, worker);
    return g_steal_pointer(&worker);
}

void stub_worker_stop(struct stub_worker *worker) {
    g_async_queue_push_front(worker->waiting, &stop_marker);
    g_thread_join(worker->thread);
}
