#include "cli/java/decimal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

static struct decimal round_to_digits(double value, int count) {
    char text[32], *end;
    snprintf(text, sizeof text, "%.*e", count - 1, value);
    text[1] = text[0]; /* overwrites the decimal point */
    uint64_t digits = strtoull(text + 1, &end, 10);
    return (struct decimal){digits, (int)strtol(end + 1, NULL, 10) - (count - 1)};
}

static bool round_trips(struct decimal decimal, double value, bool is_float) {
    char text[40];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
    return (is_float ? strtof(text, NULL) : strtod(text, NULL)) == value;
}

/* The closest of the shortest decimals that read back as the value. Java shows at least two digits,
 * and chooses among those: 4.9E-324, not 5.0E-324. */
static struct decimal shortest(double value, bool is_float) {
    for (int count = 2;; count++) {
        struct decimal decimal = round_to_digits(value, count);
        if (round_trips(decimal, value, is_float))
            return decimal;
        /* A power of two's rounding interval is twice as wide above as below. */
        decimal.digits++;
        if (round_trips(decimal, value, is_float))
            return decimal;
    }
}

void print_java_decimal(FILE *out, double value, bool is_float) {
    if (signbit(value) && !isnan(value))
        fputc('-', out);
    if (!isfinite(value) || value == 0) {
        fputs(isnan(value) ? "NaN" : isinf(value) ? "Infinity" : "0.0", out);
        return;
    }
    struct decimal decimal = shortest(fabs(value), is_float);
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, decimal.digits);
    int before_point = count + decimal.exponent;
    if (before_point < -2 || before_point > 7)
        fprintf(out, "%c.%sE%d", digits[0], count > 1 ? digits + 1 : "0", before_point - 1);
    else if (before_point <= 0)
        fprintf(out, "0.%.*s%s", -before_point, "00", digits);
    else if (decimal.exponent >= 0)
        fprintf(out, "%s%.*s.0", digits, decimal.exponent, "000000");
    else
        fprintf(out, "%.*s.%s", before_point, digits, digits + before_point);
}
