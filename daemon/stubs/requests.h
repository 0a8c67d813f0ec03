/* The requests about the daemon's own stubs. The caller has checked the client's right to them. */
#pragma once

#include "daemon/stubs/host.h"

typedef void stub_request_handler(struct request *request, struct stub_host *host);

stub_request_handler serve_stub_list, serve_stub_resolve, serve_stub_disasm, serve_stub_probe,
    serve_stub_generate, serve_stub_call;
