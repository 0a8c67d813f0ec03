#pragma once

#include "stubgen/backend.h"

/* In the order of stubgen_backend_features. NEON is part of every processor that Linux runs on. */
enum {
    A64_CRC32 = 1 << 0,
    A64_PMULL = 1 << 1,
    A64_LSE = 1 << 2,
};
