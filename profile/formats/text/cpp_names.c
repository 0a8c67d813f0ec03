#include "profile/formats/text/cpp_names.h"

#include <string.h>

/* The "(" of "NAME(PARAMETERS) QUALIFIERS", or NULL. */
static const char *find_parameters(const char *signature) {
    const char *open = strrchr(signature, ')');
    if (!open || !strchr(" @", open[1]) || strpbrk(open, ":<>{}[]"))
        return NULL;
    for (int depth = 1; depth > 0 && open > signature;) {
        open--;
        depth += (*open == ')') - (*open == '(');
    }
    g_autofree char *name = g_strndup(signature, (gsize)(open - signature));
    /* Not "operator()" alone, nor Java's "p.A.f(int)". A thunk always keeps its parameters. */
    if (!*name || g_str_has_suffix(name, " ") || g_str_has_suffix(name, "operator") ||
        strchr(name, '.') || strstr(name, " thunk to "))
        return NULL;
    return open;
}

/* Only a template has a return type, which ends at the last space outside brackets. */
static const char *skip_return_type(const char *signature, const char *parameters) {
    const char *name = signature;
    int depth = 0;
    for (const char *next = signature; parameters[-1] == '>' && next < parameters; next++) {
        if (depth == 0 && g_str_has_prefix(next, "operator"))
            break;
        depth += (strchr("<({", *next) != NULL) - (strchr(">)}", *next) != NULL);
        if (depth == 0 && *next == ' ' && !g_str_has_prefix(next, " const::"))
            name = next + 1;
    }
    return name;
}

/* The name alone, for g_free, or NULL if the function has no C++ signature. */
static char *bare_name(const struct function *function, const char **with_parameters) {
    const char *parameters = find_parameters(function->name);
    if (!parameters || (function->kind != FRAME_NATIVE && function->kind != FRAME_INLINED))
        return NULL;
    *with_parameters = skip_return_type(function->name, parameters);
    return g_strdup_printf("%.*s%s", (int)(parameters - *with_parameters), *with_parameters,
                           g_str_has_suffix(parameters, "@plt") ? "@plt" : "");
}

void shorten_cpp_names(struct profile *profile) {
    /* By bare name: its one signature, or NULL if it has several. */
    g_autoptr(GHashTable) signatures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *signature;
    for (function_id id = 0; id < profile->functions->len; id++) {
        char *name = bare_name(profile_function(profile, id), &signature);
        if (!name)
            continue;
        gpointer other;
        bool is_overloaded = g_hash_table_lookup_extended(signatures, name, NULL, &other) &&
                             g_strcmp0(other, signature) != 0;
        g_hash_table_insert(signatures, name, is_overloaded ? NULL : (gpointer)signature);
    }
    for (function_id id = 0; id < profile->functions->len; id++) {
        g_autofree char *name = bare_name(profile_function(profile, id), &signature);
        if (name)
            profile_rename_function(profile, id,
                                    g_hash_table_lookup(signatures, name) ? name : signature);
    }
}
