/* The requests about other processes. Each answer waits until the tables have all that happened
 * before its question, and shows a client only what it may see. */
#pragma once

#include "daemon/collector/collector.h"

typedef void process_request_handler(struct request *request, struct collector *collector);

process_request_handler serve_process_list, serve_process_resolve, serve_ps, serve_watch;
