#include "cli/output.h"

#include <stdio.h>
#include <unistd.h>

void print_json_line(json_t *object) {
    json_dumpf(object, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(object);
}

bool in_terminal_foreground(int fd) {
    pid_t foreground = tcgetpgrp(fd);
    return isatty(fd) && (foreground <= 0 || foreground == getpgrp());
}
