/* Weights as text. */
#pragma once

#include "profile/model/profile.h"

struct number_text {
    char text[48];
};

/* With no exponent and no needless zeros: "12", "0.25". */
struct number_text plain_number(double value);

/* Quicker than printf, for large tables. */
void append_number(GString *out, uint64_t number, char separator);

/* With its unit, for people: "12 samples", "1.25 s". */
struct number_text weight_with_unit(double weight, enum weight_unit unit);

/* 0 where the whole is 0. */
double percent_of(double part, double whole);
