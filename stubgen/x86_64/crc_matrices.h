/* Folding a CRC's data with GFNI's 8-by-8 bit matrices.
 *
 * The bytes at one position in four vectors make 32 bits, and at the right distances those can
 * produce any CRC. So four vectors can be replaced by four later ones, each byte of which is a
 * sum of four matrix products. That runs on other execution units than vpclmulqdq does. */
#pragma once

#include "stubgen/backend.h"

enum {
    MATRIX_VECTORS = 4,
    MATRIX_BLOCK = 8 * 64, /* bytes */
};

/* Which of a block's eight vectors those are. Four adjacent ones are linearly dependent
 * for CRC32. */
extern const uint8_t stubgen_matrix_slots[MATRIX_VECTORS];

/* The contribution of vector `from` to vector `to` of the next block. */
struct crc_matrices {
    uint64_t to_from[MATRIX_VECTORS][MATRIX_VECTORS];
};
struct crc_matrices stubgen_crc_matrices(crc_polynomial polynomial);
