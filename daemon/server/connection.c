#include "daemon/server/connection.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/items.h"

/* A connection's step reads this much, or serves one request, or makes about this much reply. */
#define STEP_BYTES 16384

struct request {
    bool open;
    json_t *body;
    struct continuation continuation;
};

struct connection {
    struct request request; /* first, so that a request leads to its connection */
    struct connections *peers;
    GList link; /* among them */
    sd_event_source *source;
    int fd;
    uid_t user;
    GString *input;
    bool input_ended;
    bool skipping_line; /* the rest of an oversized request */
    GString *output;
    size_t output_sent;
};

static struct connection *connection_of(const struct request *request) {
    return (struct connection *)request;
}

static const char *line_end(const struct connection *connection) {
    return memchr(connection->input->str, '\n', connection->input->len);
}

size_t reply_backlog(const struct request *request) {
    const struct connection *connection = connection_of(request);
    return connection->output->len - connection->output_sent;
}

/* A connection with work to do polls for EPOLLOUT, which schedules its next step. */
static void update_poll_events(struct connection *connection) {
    const struct request *request = &connection->request;
    bool has_work = request->open ? request->continuation.produce != NULL
                                  : line_end(connection) || connection->input_ended;
    uint32_t events = request->open ? 0 : EPOLLIN;
    sd_event_source_set_io_events(connection->source,
                                  has_work || reply_backlog(request) ? EPOLLOUT : events);
}

static int append_output(const char *bytes, size_t size, void *output) {
    g_string_append_len(output, bytes, (gssize)size);
    return 0;
}

static void queue_message(struct request *request, const char *kind, json_t *value) {
    struct connection *connection = connection_of(request);
    g_string_append_printf(connection->output, "{\"%s\":", kind);
    json_dump_callback(value, append_output, connection->output, JSON_COMPACT);
    g_string_append(connection->output, "}\n");
    json_decref(value);
    update_poll_events(connection);
}

void request_continue(struct request *request, struct continuation continuation) {
    struct continuation earlier = request->continuation;
    request->continuation = continuation;
    if (earlier.release && earlier.state != continuation.state)
        earlier.release(earlier.state);
    update_poll_events(connection_of(request));
}

static void end_request(struct request *request) {
    request->open = false;
    request_continue(request, (struct continuation){0});
    g_clear_pointer(&request->body, json_decref);
}

void reply_item(struct request *request, json_t *item) {
    queue_message(request, "item", item);
}

void reply_done(struct request *request, json_t *summary) {
    queue_message(request, "done", summary ? summary : json_object());
    end_request(request);
}

void reply_error(struct request *request, enum daemon_error code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* From now on, this client is served only while no other waits. */
    if (code == DAEMON_ERROR_MALFORMED || code == DAEMON_ERROR_TOO_LARGE)
        sd_event_source_set_priority(connection_of(request)->source, SD_EVENT_PRIORITY_IDLE);
    queue_message(
        request, "error",
        json_pack("{ss so}", "code", daemon_error_name(code), "message", json_text(message)));
    end_request(request);
}

uid_t request_user(const struct request *request) {
    return connection_of(request)->user;
}

bool request_unpack(struct request *request, const char *format, ...) {
    json_error_t error;
    va_list arguments;
    va_start(arguments, format);
    bool fits = json_vunpack_ex(request->body, &error, 0, format, arguments) == 0;
    va_end(arguments);
    if (!fits)
        reply_error(request, DAEMON_ERROR_MALFORMED, "malformed request: %s", error.text);
    return fits;
}

static void refuse_oversized(struct connection *connection) {
    reply_error(&connection->request, DAEMON_ERROR_TOO_LARGE, "the request is longer than %d bytes",
                REQUEST_MAX_BYTES);
}

static void serve_line(struct connection *connection, const char *line, size_t length) {
    struct request *request = &connection->request;
    if (strspn(line, " \t\r") == length)
        return;
    if (length > REQUEST_MAX_BYTES) {
        refuse_oversized(connection);
        return;
    }
    json_error_t error;
    request->body = json_loadb(line, length, JSON_REJECT_DUPLICATES, &error);
    if (!request->body) {
        reply_error(request, DAEMON_ERROR_MALFORMED, "the request is not JSON: %s", error.text);
        return;
    }
    request->open = true;
    connection->peers->handler(request, connection->peers->context);
}

static void serve_next_line(struct connection *connection) {
    GString *input = connection->input;
    const char *end = line_end(connection);
    if (end) {
        size_t length = (size_t)(end - input->str);
        if (!connection->skipping_line)
            serve_line(connection, input->str, length);
        connection->skipping_line = false;
        g_string_erase(input, 0, (gssize)length + 1);
    } else if (connection->skipping_line || input->len > REQUEST_MAX_BYTES) {
        if (!connection->skipping_line)
            refuse_oversized(connection);
        connection->skipping_line = true;
        g_string_truncate(input, 0);
    }
}

static void read_input(struct connection *connection) {
    char bytes[STEP_BYTES];
    ssize_t size = read(connection->fd, bytes, sizeof bytes);
    if (size > 0) {
        g_string_append_len(connection->input, bytes, size);
    } else if (size == 0 || errno != EAGAIN) {
        connection->input_ended = true;
        g_string_append_c(connection->input, '\n');
    }
}

/* False once the client cannot be written to. */
static bool write_output(struct connection *connection) {
    GString *output = connection->output;
    size_t backlog = reply_backlog(&connection->request);
    if (backlog == 0)
        return true;
    ssize_t sent =
        send(connection->fd, output->str + connection->output_sent, backlog, MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN;
    connection->output_sent += (size_t)sent;
    if (connection->output_sent >= output->len / 2) {
        g_string_erase(output, 0, (gssize)connection->output_sent);
        connection->output_sent = 0;
    }
    return true;
}

/* False when the connection is over. */
static bool step(struct connection *connection) {
    struct request *request = &connection->request;
    g_queue_unlink(&connection->peers->all, &connection->link);
    g_queue_push_tail_link(&connection->peers->all, &connection->link);
    if (!request->open && reply_backlog(request) == 0) {
        if (!line_end(connection)) {
            if (connection->input_ended)
                return false;
            read_input(connection);
        }
        serve_next_line(connection);
    }
    while (request->continuation.produce && reply_backlog(request) < STEP_BYTES)
        request->continuation.produce(request, request->continuation.state);
    return write_output(connection);
}

static void connection_free(struct connection *connection) {
    if (connection->request.open)
        end_request(&connection->request);
    g_queue_unlink(&connection->peers->all, &connection->link);
    sd_event_source_disable_unref(connection->source);
    close(connection->fd);
    g_string_free(connection->input, TRUE);
    g_string_free(connection->output, TRUE);
    g_free(connection);
}

static int on_ready(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED int fd, uint32_t events,
                    void *context) {
    if (!(events & (EPOLLHUP | EPOLLERR)) && step(context))
        update_poll_events(context);
    else
        connection_free(context);
    return 0;
}

void connections_add(struct connections *connections, sd_event *loop, int fd, uid_t user) {
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .peers = connections,
        .link.data = connection,
        .fd = fd,
        .user = user,
        .input = g_string_new(NULL),
        .output = g_string_new(NULL),
    };
    g_queue_push_tail_link(&connections->all, &connection->link);
    if (sd_event_add_io(loop, &connection->source, fd, EPOLLIN, on_ready, connection) < 0)
        connection_free(connection);
}

void connections_evict(struct connections *connections, uid_t user) {
    struct connection *idlest = NULL;
    for (const GList *link = connections->all.head; link; link = link->next) {
        struct connection *each = link->data;
        if (each->user == user && (!idlest || (idlest->request.open && !each->request.open)))
            idlest = each;
    }
    if (!idlest)
        return;
    reply_error(&idlest->request, DAEMON_ERROR_BUSY,
                "the daemon has too many clients, and closed this connection; try again");
    write_output(idlest);
    connection_free(idlest);
}

uid_t connection_user(const struct connection *connection) {
    return connection->user;
}
