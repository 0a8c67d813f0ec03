/* Accepts clients, and keeps their number within bounds that no one user can exhaust. */
#pragma once

#include "daemon/server/connection.h"

#define MAX_CLIENTS 512
#define MAX_CLIENTS_PER_USER 256

struct server {
    struct connections connections;
    sd_event_source *listening;
    sd_event_source *retry;
};

/* It serves until the daemon exits. The listening socket stays the caller's. */
void server_start(struct server *server, sd_event *loop, int listening_fd, request_handler *handler,
                  void *context);
