/* Sends a folder's windows to a Pyroscope server, oldest first, from a thread of its own. The
 * folder is the queue: a file in it says how far the server has got. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct push_options {
    char *url; /* NULL sends nothing */
    char *tenant;
    char *credentials_file;
    char *ca_file;
    char **labels; /* NAME=VALUE; NULL ends them */
};

/* Windows; the totals are since pusher_new. */
struct push_status {
    uint64_t backlog;
    uint64_t sent;
    uint64_t dropped;  /* refused for good, unreadable, or removed before their turn */
    uint64_t failures; /* attempts that will be repeated */
    char problem[512]; /* why the last attempt failed; "" if it did not */
};

typedef struct pusher Pusher;

/* The caller is the folder's one writer. Checks the options, which it keeps, and their files.
 * From the first wake on it sends all that is unsent, an earlier run's too. */
struct pusher *pusher_new(const struct push_options *options, const char *folder, GError **error);

/* These take NULL for no pusher, and the first two never wait for the network. */

/* Call it when a window has been written, and the old ones removed. */
void pusher_wake(struct pusher *pusher);
struct push_status pusher_status(struct pusher *pusher);
/* Gives the backlog a few seconds; the rest waits for the next run. */
void pusher_free(struct pusher *pusher);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pusher, pusher_free)
