/* A client's request, as its handler sees it. A connection has one at a time.
 *
 * A reply is any number of items, and then one call of reply_done or reply_error, after which the
 * request is gone. Each function takes the JSON that it is given. */
#pragma once

#include <sys/types.h>

#include "daemon/protocol.h"

struct request;

uid_t request_user(const struct request *request);

/* Reads the request's members as json_unpack does. On failure, it replies with the error. */
bool request_unpack(struct request *request, const char *format, ...);

void reply_item(struct request *request, json_t *item);
/* `summary` may be NULL. */
void reply_done(struct request *request, json_t *summary);
void reply_error(struct request *request, enum daemon_error code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Bytes of the reply that the client has yet to take. */
size_t reply_backlog(const struct request *request);

/* For a reply that outlasts its handler. `release` runs once: when the reply ends, when the client
 * goes, or when a continuation with another state takes this one's place. */
struct continuation {
    /* If set, is called whenever the client has room. Takes the reply a step further. */
    void (*produce)(struct request *request, void *state);
    GDestroyNotify release;
    void *state;
};

void request_continue(struct request *request, struct continuation continuation);

typedef void request_handler(struct request *request, void *context);
