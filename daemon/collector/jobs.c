#include "daemon/collector/jobs.h"

#include <glib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/loop.h"

#define MAX_RUNNING 32
#define MAX_RUNNING_PER_USER 4
#define RETRY_NS 100000000

struct job {
    struct jobs *jobs;
    struct job_handlers handlers;
    int fd;
    sd_event_source *source; /* while it runs; owns its socket */
    struct helper_request request;
};

struct jobs {
    sd_event *loop;
    int helper_socket;
    GQueue waiting;
    GQueue running;
    sd_event_source *retry;
};

static void start_waiting(struct jobs *jobs);

static int on_report(G_GNUC_UNUSED sd_event_source *source, int socket,
                     G_GNUC_UNUSED uint32_t events, void *context) {
    struct job *job = context;
    struct helper_report report;
    struct descriptors passed;
    bool received = message_receive(socket, &report, sizeof report, &passed);
    if (received && report.kind != HELPER_DONE) {
        job->handlers.report(&report, passed.count ? passed.fds[0] : -1, job->handlers.context);
        return 0;
    }
    struct jobs *jobs = job->jobs;
    g_queue_remove(&jobs->running, job);
    job->handlers.ended(received, job->handlers.context);
    sd_event_source_disable_unref(job->source);
    g_free(job);
    start_waiting(jobs);
    return 0;
}

/* If the request cannot be sent, the socket reads end-of-file, which fails the job. */
static bool start(struct job *job) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    struct descriptors passed = {job->fd < 0 ? 1 : 2, {ends[1], job->fd}};
    message_send(job->jobs->helper_socket, &job->request, sizeof job->request, &passed);
    close(ends[1]);
    job->source = reader_new(job->jobs->loop, ends[0], on_report, job);
    sd_event_source_set_io_fd_own(job->source, true);
    return true;
}

static bool has_slot(const struct jobs *jobs, uid_t user) {
    unsigned count = 0;
    for (const GList *link = jobs->running.head; link; link = link->next)
        count += ((const struct job *)link->data)->request.producer.user == user;
    return count < MAX_RUNNING_PER_USER;
}

static void start_waiting(struct jobs *jobs) {
    for (GList *link = jobs->waiting.head, *next; link && jobs->running.length < MAX_RUNNING;
         link = next) {
        struct job *job = link->data;
        next = link->next;
        if (!has_slot(jobs, job->request.producer.user))
            continue;
        if (!start(job)) {
            timer_start(jobs->retry, RETRY_NS);
            return;
        }
        g_queue_unlink(&jobs->waiting, link);
        g_queue_push_tail_link(&jobs->running, link);
    }
}

static int on_retry(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t now,
                    void *context) {
    start_waiting(context);
    return 0;
}

void jobs_add(struct jobs *jobs, const struct helper_request *request, int fd,
              struct job_handlers handlers) {
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.jobs = jobs, .handlers = handlers, .fd = fd, .request = *request};
    g_queue_push_tail(&jobs->waiting, job);
    if (has_slot(jobs, request->producer.user))
        start_waiting(jobs);
}

struct jobs *jobs_new(sd_event *loop, int helper_socket) {
    struct jobs *jobs = g_new(struct jobs, 1);
    *jobs = (struct jobs){
        .loop = loop, .helper_socket = helper_socket, .retry = timer_new(loop, on_retry, jobs)};
    return jobs;
}
