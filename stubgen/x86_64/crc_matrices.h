/* Moving bytes along a message with 8-by-8 bit matrices, as GFNI applies them.
 *
 * The bytes at one position in four vectors make 32 bits, and at the right distances those can
 * stand for any CRC. So four vectors can be replaced by four later ones, each byte of which is a
 * sum of four matrix products. That keeps other units busy than the carry-less multiplier. */
#pragma once

#include "stubgen/backend.h"

enum {
    MATRIX_VECTORS = 4,
    MATRIX_BLOCK = 8 * 64, /* bytes */
};

/* Which of a block's eight vectors those are. Four in a row would not span CRC32. */
extern const uint8_t stubgen_matrix_slots[MATRIX_VECTORS];

/* The part that one vector has in another, a block later. */
struct crc_matrices {
    uint64_t to_from[MATRIX_VECTORS][MATRIX_VECTORS];
};
struct crc_matrices stubgen_crc_matrices(crc_polynomial polynomial);
