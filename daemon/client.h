/* The client side of the daemon's control socket. Errors are in the domain DAEMON_ERROR. */
#pragma once

#include "daemon/protocol.h"

typedef struct client Client;

/* With a NULL path: STUBSCOPE_SOCKET, or else this user's daemon and then the system's. */
struct client *client_connect(const char *path, GError **error);
void client_close(struct client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_close)

/* Takes the request. Put users' text into it with json_text. */
bool client_send(struct client *client, json_t *request, GError **error);

/* The next item of the reply, for json_decref. NULL at its end, where `error` tells a failure. */
json_t *client_next(struct client *client, GError **error);

/* What the reply's last line said besides. Valid from the end of a reply until the next request. */
const json_t *client_summary(const struct client *client);
