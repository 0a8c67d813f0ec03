#include "daemon/server/server.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/loop.h"

/* Enough to empty the backlog, so that a new client does not wait for every other to be served. */
#define ACCEPTS_PER_WAKE_UP 256
#define ACCEPT_RETRY_NS 100000000

/* A new client always gets in, at the cost of its own user or of the one with most connections. */
static void make_room(struct connections *connections, uid_t new_user) {
    if (connections->all.length < MAX_CLIENTS_PER_USER)
        return;
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    unsigned most = 0;
    uid_t user_with_most = new_user;
    for (const GList *link = connections->all.head; link; link = link->next) {
        uid_t user = connection_user(link->data);
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, GUINT_TO_POINTER(user))) + 1;
        g_hash_table_insert(counts, GUINT_TO_POINTER(user), GUINT_TO_POINTER(count));
        if (count > most) {
            most = count;
            user_with_most = user;
        }
    }
    unsigned own = GPOINTER_TO_UINT(g_hash_table_lookup(counts, GUINT_TO_POINTER(new_user)));
    if (own >= MAX_CLIENTS_PER_USER)
        connections_evict(connections, new_user);
    else if (connections->all.length >= MAX_CLIENTS)
        connections_evict(connections, user_with_most);
}

static void add_client(struct server *server, int fd) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) {
        close(fd);
        return;
    }
    make_room(&server->connections, peer.uid);
    connections_add(&server->connections, sd_event_source_get_event(server->listening), fd,
                    peer.uid);
}

static int on_retry(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t now,
                    void *context) {
    struct server *server = context;
    return sd_event_source_set_enabled(server->listening, SD_EVENT_ON);
}

static int on_connect(sd_event_source *source, int listening_fd, G_GNUC_UNUSED uint32_t events,
                      void *context) {
    struct server *server = context;
    for (int i = 0; i < ACCEPTS_PER_WAKE_UP; i++) {
        int fd = accept4(listening_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            add_client(server, fd);
            continue;
        }
        /* Out of descriptors, the socket stays readable and would keep us spinning. */
        if (errno != EAGAIN) {
            sd_event_source_set_enabled(source, SD_EVENT_OFF);
            timer_start(server->retry, ACCEPT_RETRY_NS);
        }
        break;
    }
    return 0;
}

void server_start(struct server *server, sd_event *loop, int listening_fd, request_handler *handler,
                  void *context) {
    *server = (struct server){
        .connections = {.handler = handler, .context = context},
        .listening = reader_new(loop, listening_fd, on_connect, server),
        .retry = timer_new(loop, on_retry, server),
    };
}
