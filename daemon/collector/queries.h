/* The requests about other processes. Each shows a client only what it may see. Call them through
 * answer_when_current, but for a watch of all processes, which needs no table. */
#pragma once

#include "daemon/collector/pending.h"

query_handler serve_process_list, serve_process_resolve, serve_ps, serve_watch;
