/* For tables and caches that are keyed by addresses and other numbers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* 2^64 over the golden ratio. The upper bits of a product with it depend on all of the key. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* One of 2^bits slots. */
static inline size_t hash_slot(uint64_t key, unsigned bits) {
    return key * GOLDEN_RATIO >> (64 - bits);
}
