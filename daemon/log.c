#include "daemon/log.h"

#include <stdio.h>

void log_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "stubscoped: %s\n", g_strdelimit(message, "\n\r\033", ' '));
}
