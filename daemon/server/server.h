/* Accepts clients, and keeps their number within bounds that no one user can exhaust. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/server/request.h"

#define MAX_CLIENTS 512
#define MAX_CLIENTS_PER_USER 256

typedef struct server Server;

/* The listening socket stays the caller's. */
struct server *server_new(sd_event *loop, int listening_fd, request_handler *handler,
                          void *context);
void server_free(struct server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)

unsigned server_client_count(const struct server *server);
