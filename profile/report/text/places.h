/* The tables of where the time went, other than by function. Each prints nothing without a row. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"

void print_lines(FILE *out, const struct profile *profile, guint most);
void print_waits(FILE *out, const struct profile *profile, guint most);
void print_threads(FILE *out, const struct profile *profile, guint most);
