/* Printing text that came from other processes and their files. */
#pragma once

#include <jansson.h>

/* A copy for g_free, with control characters and invalid UTF-8 spelled \xNN, so that a name cannot
 * command the terminal or forge a line. */
char *printable(const char *text);

/* Prints the object on one line, and releases it. */
void print_json_line(json_t *object);
