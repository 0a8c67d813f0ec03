#include "daemon/client.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/descriptors.h"

struct client {
    FILE *socket; /* only reading goes through stdio, which cannot suppress SIGPIPE */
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
    close_if_open(fd);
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
    struct client *client = g_new0(struct client, 1);
    client->socket = fdopen(fd, "r");
    return client;
}

void client_close(struct client *client) {
    fclose(client->socket);
    json_decref(client->summary);
    g_free(client);
}

bool client_send(struct client *client, json_t *request, GError **error) {
    g_clear_pointer(&client->summary, json_decref);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    ssize_t sent = 0;
    for (const char *rest = line; sent >= 0 && *rest; rest += MAX(sent, 0))
        sent = TEMP_FAILURE_RETRY(send(fileno(client->socket), rest, strlen(rest), MSG_NOSIGNAL));
    /* A daemon that has closed the connection may have left its reason for client_next. */
    if (sent >= 0 || errno == EPIPE)
        return true;
    g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "cannot write to the daemon: %s",
                g_strerror(errno));
    return false;
}

json_t *client_next(struct client *client, GError **error) {
    g_autofree char *line = NULL;
    size_t capacity = 0;
    ssize_t length = getline(&line, &capacity, client->socket);
    bool is_whole = length > 0 && line[length - 1] == '\n';
    json_auto_t *message = is_whole ? json_loads(line, 0, NULL) : NULL;
    json_t *item = json_object_get(message, "item");
    if (item)
        return json_incref(item);
    json_decref(client->summary);
    client->summary = json_incref(json_object_get(message, "done"));
    if (!client->summary) {
        const char *code = NULL;
        const char *text = is_whole ? "cannot parse the daemon's reply; is the socket stubscoped's?"
                                    : "the daemon closed the connection; see its log";
        json_unpack(message, "{s{ss ss}}", "error", "code", &code, "message", &text);
        g_set_error_literal(error, DAEMON_ERROR, daemon_error_from_name(code), text);
    }
    return NULL;
}

const json_t *client_summary(const struct client *client) {
    return client->summary;
}
