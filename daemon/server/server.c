#include "daemon/server/server.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/loop.h"
#include "daemon/server/connection.h"

/* Enough to empty the queue: a newcomer must not wait a round of all clients for each one ahead. */
#define ACCEPTS_PER_TURN 256
#define ACCEPT_RETRY_USEC 100000

struct server {
    sd_event *loop;
    sd_event_source *listening;
    sd_event_source *retry;
    GHashTable *clients_by_user; /* of GPtrArray, never empty */
    unsigned client_count;
    struct connection_handlers handlers;
    request_handler *handler;
    void *context;
};

static GPtrArray *clients_of(const struct server *server, uid_t user) {
    return g_hash_table_lookup(server->clients_by_user, GUINT_TO_POINTER(user));
}

static void drop_client(struct connection *connection, void *context) {
    struct server *server = context;
    uid_t user = connection_user(connection);
    GPtrArray *clients = clients_of(server, user);
    g_ptr_array_remove_fast(clients, connection);
    if (clients->len == 0)
        g_hash_table_remove(server->clients_by_user, GUINT_TO_POINTER(user));
    server->client_count--;
}

static GPtrArray *most_clients(const struct server *server) {
    GPtrArray *most = NULL;
    GHashTableIter users;
    g_hash_table_iter_init(&users, server->clients_by_user);
    for (gpointer clients; g_hash_table_iter_next(&users, NULL, &clients);)
        if (!most || ((GPtrArray *)clients)->len > most->len)
            most = clients;
    return most;
}

/* A newcomer always gets in, at the cost of whoever holds the most. */
static void make_room(struct server *server, uid_t user) {
    GPtrArray *clients = clients_of(server, user);
    if (!clients || clients->len < MAX_CLIENTS_PER_USER)
        clients = server->client_count < MAX_CLIENTS ? NULL : most_clients(server);
    if (!clients)
        return;
    struct connection *idlest = clients->pdata[0];
    for (unsigned i = 1; i < clients->len; i++)
        if (connection_is_idler(clients->pdata[i], idlest))
            idlest = clients->pdata[i];
    connection_say_goodbye(idlest);
    drop_client(idlest, server);
}

static void add_client(struct server *server, int fd) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) {
        close(fd);
        return;
    }
    make_room(server, peer.uid);
    struct connection *connection = connection_new(server->loop, fd, peer.uid, &server->handlers);
    if (!connection)
        return;
    GPtrArray *clients = clients_of(server, peer.uid);
    if (!clients) {
        clients = g_ptr_array_new_with_free_func((GDestroyNotify)connection_free);
        g_hash_table_insert(server->clients_by_user, GUINT_TO_POINTER(peer.uid), clients);
    }
    g_ptr_array_add(clients, connection);
    server->client_count++;
}

static int on_retry(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t now,
                    void *context) {
    struct server *server = context;
    return sd_event_source_set_enabled(server->listening, SD_EVENT_ON);
}

static int on_knock(sd_event_source *source, int listening_fd, G_GNUC_UNUSED uint32_t events,
                    void *context) {
    struct server *server = context;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(listening_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            add_client(server, fd);
            continue;
        }
        /* Out of descriptors, the socket stays readable and would keep us spinning. */
        if (errno != EAGAIN) {
            sd_event_source_set_enabled(source, SD_EVENT_OFF);
            timer_start(server->retry, ACCEPT_RETRY_USEC);
        }
        break;
    }
    return 0;
}

static void pass_request(struct request *request, void *context) {
    struct server *server = context;
    server->handler(request, server->context);
}

struct server *server_new(sd_event *loop, int listening_fd, request_handler *handler,
                          void *context) {
    struct server *server = g_new(struct server, 1);
    *server = (struct server){
        .loop = loop,
        .listening = reader_new(loop, listening_fd, on_knock, server),
        .retry = timer_new(loop, on_retry, server),
        .clients_by_user =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .handlers = {.request = pass_request, .closed = drop_client, .context = server},
        .handler = handler,
        .context = context,
    };
    return server;
}

void server_free(struct server *server) {
    g_hash_table_unref(server->clients_by_user);
    sd_event_source_disable_unref(server->listening);
    sd_event_source_disable_unref(server->retry);
    g_free(server);
}

unsigned server_client_count(const struct server *server) {
    return server->client_count;
}
