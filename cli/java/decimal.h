/* Floats and doubles as Java has printed them since JDK 19. */
#pragma once

#include <glib.h>
#include <stdbool.h>

void append_java_decimal(GString *text, double value, bool is_float);
