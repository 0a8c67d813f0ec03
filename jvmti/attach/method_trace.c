#include "jvmti/attach/method_trace.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "jvmti/attach/method_log.h"
#include "jvmti/attach/target.h"
#include "jvmti/method_pattern.h"

#define PATIENCE_SECONDS 120

struct method_trace {
    struct target jvm; /* only what waiting needs */
    enum method_mode mode;
    int socket;
    bool is_over;
    uint32_t tracer;
    uint64_t slow_calls_missed;
    struct method_table *table;
    struct method_log log;
};

static struct method_request *make_request(const struct method_trace_options *options,
                                           GError **error) {
    g_autofree struct method_request *request = g_new0(struct method_request, 1);
    request->version = METHOD_PROTOCOL_VERSION;
    request->mode = options->mode;
    request->slow_ns = options->slow_ns;
    char *next = request->patterns;
    for (char **pattern = options->patterns; *pattern; pattern++) {
        if (!is_method_pattern(*pattern))
            continue;
        if ((size_t)(next - request->patterns) + strlen(*pattern) + 2 > METHOD_PATTERNS_SIZE) {
            fail_with(error, ERROR_LIMIT, "the patterns take more than %d KiB; use * in them",
                      METHOD_PATTERNS_SIZE >> 10);
            return NULL;
        }
        next = stpcpy(next, *pattern) + 1;
    }
    return g_steal_pointer(&request);
}

/* After a call on the socket has failed: whether to try it again. */
static bool wait_for_agent(const struct method_trace *trace, gint64 deadline, GError **error) {
    if (errno == EAGAIN && g_get_monotonic_time() < deadline)
        return target_wait(&trace->jvm, trace->socket, error);
    return fail_with(error, ERROR_SYSTEM, "the agent in JVM %d did not answer: %s", trace->jvm.pid,
                     g_strerror(errno == EAGAIN ? ETIMEDOUT : errno));
}

static bool check_outcome(const struct method_trace *trace, enum method_outcome outcome,
                          GError **error) {
    pid_t pid = trace->jvm.pid;
    switch (outcome) {
    case OUTCOME_STARTED:
        return true;
    case OUTCOME_TOO_MANY_METHODS:
        return fail_with(error, ERROR_LIMIT, "more than %d Java methods match; narrow the patterns",
                         METHODS_PER_TRACER);
    case OUTCOME_NO_RESOURCES:
        return fail_with(error, ERROR_SYSTEM,
                         "JVM %d lacks the memory or the descriptors to trace its methods", pid);
    case OUTCOME_NO_HELPERS:
        return fail_with(error, ERROR_UNSUPPORTED,
                         "JVM %d did not accept the class that counts its methods", pid);
    default:
        return fail_with(error, ERROR_UNSUPPORTED,
                         "JVM %d has the agent of another Stubscope; use that one", pid);
    }
}

/* Reading a table that could shrink would risk SIGBUS. */
static bool map_table(struct method_trace *trace, int fd, GError **error) {
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    void *table = MAP_FAILED;
    if (seals > 0 && seals & F_SEAL_SHRINK && fstat(fd, &status) == 0 &&
        status.st_size == METHOD_TABLE_SIZE && trace->tracer < METHOD_TRACERS_MAX)
        table = mmap(NULL, METHOD_TABLE_SIZE, PROT_READ, MAP_SHARED, fd, 0);
    if (table == MAP_FAILED)
        return fail_with(error, ERROR_SYSTEM, "cannot map the counts of JVM %d", trace->jvm.pid);
    trace->table = table;
    return true;
}

static bool exchange(struct method_trace *trace, const struct method_request *request,
                     GError **error) {
    gint64 deadline = deadline_in(PATIENCE_SECONDS);
    for (size_t sent = 0; sent < sizeof *request;) {
        ssize_t count =
            send(trace->socket, (const char *)request + sent, sizeof *request - sent, MSG_NOSIGNAL);
        if (count < 0 && !wait_for_agent(trace, deadline, error))
            return false;
        sent += (size_t)MAX(count, 0);
    }
    int fds[] = {-1, -1};
    struct method_reply reply;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)];
    struct msghdr message = {.msg_iov = &(struct iovec){&reply, sizeof reply},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t size;
    while ((size = recvmsg(trace->socket, &message, MSG_CMSG_CLOEXEC)) < 0)
        if (!wait_for_agent(trace, deadline, error))
            return false;
    if (size != sizeof reply)
        return fail_with(error, ERROR_SYSTEM, "JVM %d has ended", trace->jvm.pid);
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof fds))
        memcpy(fds, CMSG_DATA(rights), sizeof fds);
    SCOPED_FD table_fd = fds[0];
    trace->log.fd = fds[1];
    trace->tracer = reply.tracer;
    return check_outcome(trace, reply.outcome, error) && map_table(trace, table_fd, error);
}

static bool connect_agent(struct method_trace *trace, GError **error) {
    pid_t pid = trace->jvm.pid;
    bool is_kept = trace->mode == METHODS_PROBE;
    if (is_kept && !jvm_is_publishing(pid)) {
        g_auto(GStrv) messages = jvm_attach(pid, &(struct jvm_attach_options){0}, error);
        if (!messages)
            return false;
    }
    const struct jvm_attach_options options = {.temporary = !is_kept,
                                               .method_socket = &trace->socket};
    g_auto(GStrv) messages = jvm_attach(pid, &options, error);
    return messages && (trace->jvm.pidfd = process_open_pidfd(pid, error)) >= 0;
}

static void read_figures(struct method_trace *trace, bool is_first) {
    method_log_read(&trace->log);
    for (guint i = 0; i < trace->log.rows->len; i++) {
        struct logged_row *logged = trace->log.rows->pdata[i];
        if (logged->slot < 0)
            continue;
        const struct time_block *block =
            trace->mode == METHODS_TIME ? &trace->table->blocks[logged->slot / BLOCK_SLOTS] : NULL;
        struct method_totals now = method_table_sum(trace->table, block, logged->slot);
        if (is_first)
            logged->before = now;
        now.count -= logged->before.count;
        now.times.total_ns -= logged->before.times.total_ns;
        for (int bucket = 0; bucket < TIME_BUCKETS; bucket++)
            now.times.buckets[bucket] -= logged->before.times.buckets[bucket];
        logged->row.totals = now;
        logged->row.is_counted = !logged->row.refusal || now.count > 0;
    }
    trace->slow_calls_missed = trace->table->slow_calls_missed[trace->tracer];
}

struct method_trace *method_trace_start(pid_t pid, const struct method_trace_options *options,
                                        GError **error) {
    g_autoptr(MethodTrace) trace = g_new(struct method_trace, 1);
    *trace = (struct method_trace){TARGET_INIT, options->mode, .socket = -1};
    trace->jvm.pid = pid;
    method_log_init(&trace->log);
    g_autofree struct method_request *request = make_request(options, error);
    if (!request || !connect_agent(trace, error) || !exchange(trace, request, error))
        return NULL;
    read_figures(trace, true);
    return g_steal_pointer(&trace);
}

static bool is_closed(const struct method_trace *trace) {
    return recv(trace->socket, &(char){0}, 1, 0) >= 0 || errno != EAGAIN;
}

bool method_trace_update(struct method_trace *trace) {
    if (!trace->is_over) {
        trace->is_over = is_closed(trace);
        read_figures(trace, false);
    }
    return !trace->is_over;
}

bool method_trace_stop(struct method_trace *trace, GError **error) {
    method_trace_update(trace);
    trace->is_over = true;
    trace->jvm.ignores_signals = true;
    shutdown(trace->socket, SHUT_WR);
    g_autoptr(GError) cause = NULL;
    for (gint64 deadline = deadline_in(PATIENCE_SECONDS); !is_closed(trace);)
        if (!wait_for_agent(trace, deadline, &cause))
            return target_has_ended(&trace->jvm) ||
                   fail_with(error, ERROR_SYSTEM, "the classes are not restored yet, because %s",
                             cause->message);
    trace->log.is_closed = true;
    method_log_read(&trace->log);
    return true;
}

void method_trace_free(struct method_trace *trace) {
    if (!trace)
        return;
    if (trace->table)
        munmap(trace->table, METHOD_TABLE_SIZE);
    close_if_open(trace->socket);
    target_close(&trace->jvm);
    method_log_done(&trace->log);
    g_free(trace);
}

const GPtrArray *method_trace_rows(const struct method_trace *trace) {
    return trace->log.rows;
}

GPtrArray *method_trace_slow_calls(struct method_trace *trace) {
    return trace->log.slow_calls;
}

uint64_t method_trace_slow_calls_missed(const struct method_trace *trace) {
    return trace->slow_calls_missed;
}

const char *method_trace_problem(const struct method_trace *trace) {
    return trace->log.problem;
}
