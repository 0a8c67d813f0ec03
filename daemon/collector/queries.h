/* The requests about other processes. Each answer waits until the daemon has all that was published
 * before the request, and shows a client only what it may see. */
#pragma once

#include "daemon/collector/pending.h"

query_handler serve_process_list, serve_process_resolve, serve_ps, serve_watch;
