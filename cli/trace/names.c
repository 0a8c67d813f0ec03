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

static void clear_pattern(gpointer pattern) {
    g_free(((struct pattern *)pattern)->glob);
}

GArray *patterns_compile(char **texts) {
    GArray *patterns = g_array_new(FALSE, FALSE, sizeof(struct pattern));
    g_array_set_clear_func(patterns, clear_pattern);
    for (; *texts; texts++) {
        GString *glob = g_string_new(*texts);
        g_string_replace(glob, "\\", "\\\\", 0);
        g_string_replace(glob, "[", "\\[", 0);
        g_array_append_vals(patterns, &(struct pattern){.glob = g_string_free(glob, FALSE)}, 1);
    }
    return patterns;
}

static bool match_name(GArray *patterns, const char *name) {
    bool any = false;
    for (unsigned i = 0; i < patterns->len; i++) {
        struct pattern *pattern = &g_array_index(patterns, struct pattern, i);
        if (fnmatch(pattern->glob, name, 0) == 0)
            any = pattern->has_matched = true;
    }
    return any;
}

bool patterns_match(GArray *patterns, const struct code_symbol *symbol) {
    bool any = match_name(patterns, symbol->symbol);
    /* A call that enters a lead-in runs on into the symbol with the plain name. */
    if (symbol->group_length && !g_strstr_len(symbol->symbol, symbol->group_length, "LeadIn"))
        any |= match_name(patterns, code_symbol_name(symbol));
    g_autofree char *function = function_of(symbol->symbol);
    if (strcmp(function, symbol->symbol) != 0)
        any |= match_name(patterns, function);
    char *place = behind_v8_mark(symbol->symbol) ? strchr(function, ' ') : NULL;
    if (place) {
        *place = '\0';
        any |= match_name(patterns, function);
    }
    return any;
}
