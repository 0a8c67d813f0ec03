#include "profile/formats/elf/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

struct output {
    GString *text;
    jmp_buf too_long;
};

bool is_mangled(const char *name) {
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

size_t length_without_clone(const char *name) {
    static const char *const marks[] = {".part.", ".isra.", ".constprop."};
    const char *dot = strchrnul(name, '.');
    for (size_t i = 0; *dot && i < G_N_ELEMENTS(marks); i++)
        if (g_str_has_prefix(dot, marks[i]) && g_ascii_isdigit(dot[strlen(marks[i])]))
            return (size_t)(dot - name);
    return strlen(name);
}

/* Back references let a short symbol expand to terabytes, and the library has no way to stop. */
static void append(const char *piece, size_t length, void *context) {
    struct output *output = context;
    if (output->text->len + length > DEMANGLED_MAX)
        longjmp(output->too_long, 1);
    g_string_append_len(output->text, piece, (gssize)length);
}

static bool demangle_into(const char *mangled, enum demangling style, GString *text) {
    struct output output = {.text = text};
    if (setjmp(output.too_long))
        return false;
    /* Rust's older symbols are valid C++ too, but end in a hash. */
    if (rust_demangle_callback(mangled, DMGL_NO_OPTS, append, &output))
        return true;
    g_string_truncate(text, 0);
    int options = style == WITH_PARAMETERS ? DMGL_PARAMS | DMGL_RET_DROP : DMGL_NO_OPTS;
    return cplus_demangle_v3_callback(mangled, options, append, &output);
}

char *demangle(const char *symbol, enum demangling style) {
    size_t length = strcspn(symbol, "@");
    g_autofree char *mangled = g_strndup(symbol, length ? length : strlen(symbol));
    GString *name = g_string_new(NULL);
    if (!demangle_into(mangled, style, name))
        g_string_assign(name, mangled);
    /* The parts and copies that a compiler makes, such as ".cold", count as their function. */
    const char *clone = strstr(name->str, " [clone .");
    if (clone)
        g_string_truncate(name, (gsize)(clone - name->str));
    if (g_str_has_suffix(symbol, "@plt"))
        g_string_append(name, "@plt");
    return g_string_free(name, FALSE);
}
