/*
 * In V8 13.6, Maglev's code has no table of positions. But it ends in an exit for each check and
 * each call that can deoptimize it, and its relocations give each exit's position.
 */
#pragma once

#include "v8/agent/positions.h"

/* The last byte of each such branch or call, in ascending order. Empty if anything is amiss. */
struct position_table deopt_sites_find(tagged code, const uint8_t *instructions, size_t size);
