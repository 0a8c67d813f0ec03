/* What commands need for their output: `printable`, and lines of JSON. */
#pragma once

#include "base/text.h"
#include <jansson.h>

/* Prints the object on one line, and releases it. */
void print_json_line(json_t *object);

/* Whether we may draw there: it is a terminal, and we are no background job. */
bool in_terminal_foreground(int fd);
