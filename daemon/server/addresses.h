#pragma once

#include "daemon/server/request.h"

struct addresses {
    size_t count;
    uint64_t values[RESOLVE_MAX_ADDRESSES];
};

/* Reads the member "addresses". If it is not a list of them, replies so and gives false. */
bool request_addresses(struct request *request, struct addresses *addresses);
