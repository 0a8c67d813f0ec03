/* Posts to Pyroscope through libcurl, and says what each answer means. For one thread at a time. */
#pragma once

#include <stdatomic.h>

#include "profile/push/pusher.h"

#define MAX_POSTS 8

enum verdict {
    VERDICT_TAKEN,
    VERDICT_LATER,
    VERDICT_NEVER,
};

struct answer {
    enum verdict verdict;
    char *problem;       /* unless it is taken; for g_free. Never holds the credentials. */
    int64_t retry_after; /* in seconds; 0 if the server did not say */
};

typedef struct client Client;

/* Connects to nothing yet. Another thread may lower `deadline`, a g_get_monotonic_time at which a
 * post is given up. */
struct client *client_new(const struct push_options *options, _Atomic int64_t *deadline,
                          GError **error);
void client_free(struct client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Posts up to MAX_POSTS bodies at once, and gives each its answer. */
void client_post(struct client *client, guint count, const char **bodies, struct answer *answers);
