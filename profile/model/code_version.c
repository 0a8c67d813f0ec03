#include "profile/model/code_version.h"

static void clear_version(gpointer element) {
    struct code_version *version = element;
    g_clear_pointer(&version->code, g_bytes_unref);
}

GArray *code_versions_new(void) {
    GArray *versions = g_array_new(FALSE, FALSE, sizeof(struct code_version));
    g_array_set_clear_func(versions, clear_version);
    return versions;
}
