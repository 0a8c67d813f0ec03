#include "profile/report/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct number_text plain_number(double value) {
    struct number_text number;
    if (value >= 0 && value < 0x1p63 && value == (double)(uint64_t)value) {
        snprintf(number.text, sizeof number.text, "%" PRIu64, (uint64_t)value);
        return number;
    }
    g_ascii_formatd(number.text, sizeof number.text, value < 1e6 ? "%.9f" : "%.3f", value);
    char *end = number.text + strlen(number.text);
    while (end[-1] == '0')
        end--;
    end[end[-1] == '.' ? -1 : 0] = '\0';
    return number;
}

struct number_text weight_with_unit(double weight, enum weight_unit unit) {
    struct number_text number;
    if (unit != WEIGHT_NANOSECONDS)
        g_snprintf(number.text, sizeof number.text, "%s %s%s", plain_number(weight).text,
                   unit == WEIGHT_SAMPLES ? "sample" : "event", weight == 1 ? "" : "s");
    else if (weight >= 1e9)
        g_snprintf(number.text, sizeof number.text, "%.2f s", weight / 1e9);
    else
        g_snprintf(number.text, sizeof number.text, "%.2f ms", weight / 1e6);
    return number;
}

double percent_of(double part, double whole) {
    return whole > 0 ? 100 * part / whole : 0;
}

void append_number(GString *out, uint64_t number, char separator) {
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count > 0)
        g_string_append_c(out, digits[--count]);
    g_string_append_c(out, separator);
}
