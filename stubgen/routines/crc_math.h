/* The constants that a CRC routine needs, worked out from its polynomial. All are bit-reflected. */
#pragma once

#include "stubgen/backend.h"

/* value * x^times, modulo the polynomial */
uint32_t stubgen_crc_times_x(crc_polynomial polynomial, uint32_t value, size_t times);

/* The CRC of each byte value. */
void stubgen_crc_table(crc_polynomial polynomial, uint32_t table[static 256]);

/* x^exponent modulo the polynomial, in the 33 bits that a carry-less multiplication takes. */
uint64_t stubgen_crc_power(crc_polynomial polynomial, size_t exponent);

/* Multiplying the two halves of a 16-byte block by these folds it forward by `bytes`. */
struct crc_fold {
    uint64_t low;
    uint64_t high;
};
struct crc_fold stubgen_crc_fold(crc_polynomial polynomial, size_t bytes);

/* For Barrett reduction: x^64 divided by the polynomial, and the polynomial, in 33 bits each. */
struct crc_fold stubgen_crc_barrett(crc_polynomial polynomial);
