#include "profile/symbolizer/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

char *demangle(const char *symbol) {
    size_t length = strcspn(symbol, "@");
    g_autofree char *mangled = g_strndup(symbol, length ? length : strlen(symbol));
    g_autofree char *plain = cplus_demangle(mangled, DMGL_AUTO);
    return g_strconcat(plain ? plain : mangled, g_str_has_suffix(symbol, "@plt") ? "@plt" : "",
                       NULL);
}
