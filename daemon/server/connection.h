/* One client: splits its input into requests, and writes replies no faster than it reads. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/server/request.h"

struct connection;

struct connections {
    GQueue all; /* the least recently active first */
    request_handler *handler;
    void *context;
};

/* Takes the descriptor. The connection frees itself when the client goes. */
void connections_add(struct connections *connections, sd_event *loop, int fd, uid_t user);

/* Closes the user's least recently active connection, if possible one that awaits no reply. */
void connections_evict(struct connections *connections, uid_t user);

uid_t connection_user(const struct connection *connection);
