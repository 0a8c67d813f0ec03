/* Printing text that came from other processes and their files. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* A copy for g_free, with control characters and invalid UTF-8 spelled \xNN, so that a name cannot
 * command the terminal or forge a line. */
char *printable(const char *text);

/* Prints the object on one line, and releases it. */
void print_json_line(json_t *object);

/* Addresses are hex strings: JSON readers round numbers above 2^53. */
json_t *json_address(uint64_t address);
