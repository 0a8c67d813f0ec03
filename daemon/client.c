#include "daemon/client.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_BYTES 65536

struct client {
    int fd;
    GString *input;
    size_t taken;
    json_t *summary;
};

static int connect_to(const char *path, GError **error) {
    struct sockaddr_un address;
    if (!socket_address(path, &address, error))
        return -1;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    if (errno == ENOENT || errno == ECONNREFUSED)
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_ABSENT,
                    "no daemon is listening at %s; start stubscoped", path);
    else
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_ABSENT, "cannot reach the daemon at %s: %s",
                    path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static int connect_by_default(GError **error) {
    g_autofree char *own = default_socket();
    int fd = connect_to(own, NULL);
    return fd >= 0 ? fd : connect_to(SYSTEM_SOCKET, error);
}

struct client *client_connect(const char *path, GError **error) {
    path = chosen_socket(path);
    int fd = path ? connect_to(path, error) : connect_by_default(error);
    if (fd < 0)
        return NULL;
    struct client *client = g_new(struct client, 1);
    *client = (struct client){.fd = fd, .input = g_string_new(NULL)};
    return client;
}

void client_close(struct client *client) {
    close(client->fd);
    g_string_free(client->input, TRUE);
    json_decref(client->summary);
    g_free(client);
}

bool client_send(struct client *client, json_t *request, GError **error) {
    g_clear_pointer(&client->summary, json_decref);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (!text) {
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_MALFORMED, "an argument is not UTF-8");
        return false;
    }
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    for (const char *rest = line; *rest;) {
        ssize_t sent = send(client->fd, rest, strlen(rest), MSG_NOSIGNAL);
        if (sent < 0 && errno == EPIPE)
            break; /* the daemon may have left its reason for client_next */
        if (sent < 0 && errno != EINTR) {
            g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "cannot write to the daemon: %s",
                        g_strerror(errno));
            return false;
        }
        rest += MAX(sent, 0);
    }
    return true;
}

static const char *line_end(const struct client *client) {
    return memchr(client->input->str + client->taken, '\n', client->input->len - client->taken);
}

static json_t *read_message(struct client *client, GError **error) {
    while (!line_end(client)) {
        char bytes[READ_BYTES];
        ssize_t size = read(client->fd, bytes, sizeof bytes);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0) {
            g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED,
                        "the daemon closed the connection");
            return NULL;
        }
        g_string_erase(client->input, 0, (gssize)client->taken);
        g_string_append_len(client->input, bytes, size);
        client->taken = 0;
    }
    const char *line = client->input->str + client->taken;
    size_t length = (size_t)(line_end(client) - line);
    client->taken += length + 1;
    json_t *message = json_loadb(line, length, 0, NULL);
    if (!message)
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "the daemon's reply is not JSON");
    return message;
}

json_t *client_next(struct client *client, GError **error) {
    json_auto_t *message = read_message(client, error);
    if (!message)
        return NULL;
    json_t *item = json_object_get(message, "item");
    if (item)
        return json_incref(item);
    json_decref(client->summary);
    client->summary = json_incref(json_object_get(message, "done"));
    if (!client->summary) {
        const char *code = NULL;
        const char *text = "the daemon's reply makes no sense";
        json_unpack(message, "{s{ss ss}}", "error", "code", &code, "message", &text);
        g_set_error_literal(error, DAEMON_ERROR, daemon_error_from_name(code), text);
    }
    return NULL;
}

const json_t *client_summary(const struct client *client) {
    return client->summary;
}
