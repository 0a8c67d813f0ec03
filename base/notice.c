#include "base/notice.h"

#include <stdio.h>

#include "base/text.h"

const char *program_name = "";

void vnotice(const char *format, va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *line = printable(message);
    fprintf(stderr, "%s: %s\n", program_name, line);
}

void notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vnotice(format, arguments);
    va_end(arguments);
}
