/* One client: splits its input into requests, and writes replies no faster than it reads. */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/server/request.h"

struct connection;

struct connection_handlers {
    request_handler *request;
    /* The client has gone; the handler frees the connection. */
    void (*closed)(struct connection *connection, void *context);
    void *context;
};

/* Takes the descriptor, also when it fails and gives NULL. */
struct connection *connection_new(sd_event *loop, int fd, uid_t user,
                                  const struct connection_handlers *handlers);
void connection_free(struct connection *connection);

/* Tells the client that it has to make room, if it can take the message at once. */
void connection_say_goodbye(struct connection *connection);

uid_t connection_user(const struct connection *connection);

/* Which of two connections is the smaller loss: one that waits for nothing, and then the one that
 * has been quiet for longer. */
bool connection_is_idler(const struct connection *a, const struct connection *b);
