/* Floats and doubles as Java has printed them since JDK 19. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

void print_java_decimal(FILE *out, double value, bool is_float);
