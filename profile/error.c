#include "profile/error.h"

GQuark profile_error_quark(void) {
    return g_quark_from_static_string("stubscope-profile-error");
}
