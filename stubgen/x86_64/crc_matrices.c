#include "stubgen/x86_64/crc_matrices.h"

#include "stubgen/routines/crc_math.h"

enum {
    BITS = 8 * MATRIX_VECTORS
};

const uint8_t stubgen_matrix_slots[MATRIX_VECTORS] = {0, 2, 3, 4};

/* What each of the 32 bits adds to the CRC, `distance` bytes past the start of their block. */
static void bit_remainders(crc_polynomial polynomial, size_t distance,
                           uint32_t weights[static BITS]) {
    for (size_t vector = 0; vector < MATRIX_VECTORS; vector++) {
        size_t bytes = distance - stubgen_matrix_slots[vector] * 64;
        uint32_t weight = stubgen_crc_times_x(polynomial, 0x80, bytes * 8);
        for (size_t bit = 8; bit-- > 0; weight = stubgen_crc_times_x(polynomial, weight, 1))
            weights[vector * 8 + bit] = weight;
    }
}

/* Gaussian elimination. A row has a weight in its high half, and the bits that add up to that in
 * its low half. rows[i] is 0, or the row whose highest bit is bit i of the weight. */
static uint64_t eliminate(const uint64_t rows[static BITS], uint64_t row) {
    for (size_t bit = BITS; bit-- > 0;)
        if (row >> (BITS + bit) & 1)
            row ^= rows[bit];
    return row;
}

struct crc_matrices stubgen_crc_matrices(crc_polynomial polynomial) {
    uint32_t earlier[BITS], later[BITS];
    bit_remainders(polynomial, 2 * MATRIX_BLOCK, earlier);
    bit_remainders(polynomial, MATRIX_BLOCK, later);
    uint64_t rows[BITS] = {0};
    for (size_t bit = 0; bit < BITS; bit++) {
        uint64_t row = eliminate(rows, (uint64_t)later[bit] << BITS | UINT64_C(1) << bit);
        rows[BITS - 1 - __builtin_clzl(row)] = row;
    }
    struct crc_matrices matrices = {0};
    for (size_t from = 0; from < BITS; from++) {
        uint64_t replacement_bits = eliminate(rows, (uint64_t)earlier[from] << BITS);
        /* A matrix's highest byte gives the lowest bit of the product. */
        for (size_t to = 0; to < BITS; to++)
            matrices.to_from[to / 8][from / 8] |= (replacement_bits >> to & 1)
                                                  << ((7 - to % 8) * 8 + from % 8);
    }
    return matrices;
}
