#include "cli/trace/names.h"

#include <fnmatch.h>
#include <string.h>

/* V8 writes KIND:MARKname FILE:LINE:COLUMN, where the mark is the tier. */
static const char *behind_v8_mark(const char *symbol) {
    static const char *const kinds[] = {"JS:", "LazyCompile:", "Function:"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_prefix(symbol, kinds[i]))
            continue;
        const char *name = symbol + strlen(kinds[i]);
        return name + strspn(name, "~^+*'");
    }
    return NULL;
}

char *function_of(const char *symbol) {
    const char *v8_name = behind_v8_mark(symbol);
    if (v8_name)
        return g_strdup(v8_name);
    const char *tier = g_strrstr(symbol, " [tier ") ?: g_strrstr(symbol, " [native]");
    return tier ? g_strndup(symbol, (size_t)(tier - symbol)) : g_strdup(symbol);
}

char **patterns_compile(char **patterns) {
    char **compiled = g_new0(char *, g_strv_length(patterns) + 1);
    for (size_t i = 0; patterns[i]; i++) {
        GString *pattern = g_string_new(patterns[i]);
        g_string_replace(pattern, "\\", "\\\\", 0);
        g_string_replace(pattern, "[", "\\[", 0);
        compiled[i] = g_string_free(pattern, FALSE);
    }
    return compiled;
}

static bool any_matches(char **compiled, const char *name) {
    for (; *compiled; compiled++)
        if (fnmatch(*compiled, name, 0) == 0)
            return true;
    return false;
}

bool patterns_match(char **compiled, const struct code_symbol *symbol) {
    /* A call that enters a lead-in runs on into the symbol with the plain name. */
    bool is_lead_in = g_strstr_len(symbol->symbol, symbol->group_length, "LeadIn") != NULL;
    if (any_matches(compiled, symbol->symbol) ||
        (!is_lead_in && any_matches(compiled, code_symbol_name(symbol))))
        return true;
    g_autofree char *function = function_of(symbol->symbol);
    if (any_matches(compiled, function))
        return true;
    char *place = behind_v8_mark(symbol->symbol) ? strchr(function, ' ') : NULL;
    if (place)
        *place = '\0';
    return place && any_matches(compiled, function);
}
