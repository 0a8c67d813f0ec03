#include "cli/output.h"

#include <stdio.h>

void print_json_line(json_t *object) {
    json_dumpf(object, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(object);
}
