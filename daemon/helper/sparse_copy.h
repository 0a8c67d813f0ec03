#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Copies a file into an empty one and keeps its holes, which are most of an image. False with
 * errno, which is EFBIG if there is more data than `max_bytes`. */
bool copy_sparse(int source, int target, uint64_t max_bytes);
