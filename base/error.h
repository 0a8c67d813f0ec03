/* The GError domain of our programs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ERROR_DOMAIN (g_quark_from_static_string("stubscope-error"))

enum error_code {
    ERROR_SYSTEM,      /* the kernel refused, or a file cannot be read or written */
    ERROR_MALFORMED,   /* the input breaks its format */
    ERROR_UNSUPPORTED, /* the input is valid, but holds something that we do not decode */
    ERROR_LIMIT,       /* the input is past a stated limit */
};

/* As g_set_error. Returns false. */
bool fail_with(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
