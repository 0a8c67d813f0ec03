#include "stubgen/routines/crc_math.h"

static const uint32_t reflected_one = UINT32_C(1) << 31;

uint32_t stubgen_crc_times_x(crc_polynomial polynomial, uint32_t value, size_t times) {
    while (times-- > 0)
        value = value >> 1 ^ (value & 1 ? polynomial : 0);
    return value;
}

void stubgen_crc_table(crc_polynomial polynomial, uint32_t table[static 256]) {
    for (uint32_t byte = 0; byte < 256; byte++)
        table[byte] = stubgen_crc_times_x(polynomial, byte, 8);
}

uint64_t stubgen_crc_power(crc_polynomial polynomial, size_t exponent) {
    return (uint64_t)stubgen_crc_times_x(polynomial, reflected_one, exponent) << 1;
}

struct crc_fold stubgen_crc_fold(crc_polynomial polynomial, size_t bytes) {
    return (struct crc_fold){stubgen_crc_power(polynomial, bytes * 8 + 32),
                             stubgen_crc_power(polynomial, bytes * 8 - 32)};
}

struct crc_fold stubgen_crc_barrett(crc_polynomial polynomial) {
    /* Each step from x^31 to x^64 that subtracts the polynomial is a bit of the quotient. */
    uint64_t quotient = 0;
    uint32_t remainder = stubgen_crc_times_x(polynomial, reflected_one, 31);
    for (unsigned bit = 0; bit <= 32; bit++) {
        quotient |= (uint64_t)(remainder & 1) << bit;
        remainder = stubgen_crc_times_x(polynomial, remainder, 1);
    }
    return (struct crc_fold){quotient, (uint64_t)polynomial << 1 | 1};
}
