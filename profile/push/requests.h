/* A window as the bodies of requests to Pyroscope's push.v1.PusherService/Push. */
#pragma once

#include "profile/model/profile.h"

/* `labels` are the user's, each NAME=VALUE; it may be NULL. */
bool check_push_labels(char **labels, GError **error);

/* Of JSON texts; one window is always cut alike. Each holds one profile, since the server may
 * keep a part of a request that fails. Renames the window's functions and threads. */
GPtrArray *push_requests(struct profile *window, char **labels);
