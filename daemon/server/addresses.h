#pragma once

#include "daemon/server/request.h"

struct addresses {
    size_t count;
    uint64_t values[RESOLVE_MAX_ADDRESSES];
};

/* Reads the member "addresses". On failure, it replies with the error. */
bool request_addresses(struct request *request, struct addresses *addresses);
