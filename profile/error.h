/* The GError domain of everything under profile/. */
#pragma once

#include <glib.h>

#define PROFILE_ERROR (profile_error_quark())
GQuark profile_error_quark(void);

enum profile_error {
    PROFILE_ERROR_SYSTEM,      /* the kernel refused, or a file cannot be read or written */
    PROFILE_ERROR_MALFORMED,   /* the input breaks its format */
    PROFILE_ERROR_UNSUPPORTED, /* the input is valid, but holds something that we do not decode */
    PROFILE_ERROR_LIMIT,       /* the input is past a stated limit */
};
