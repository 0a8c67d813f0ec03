#include "profile/view/script_names.h"

#include <string.h>

#include "profile/runtimes/names.h"

/* How much of its place a name shows. */
struct detail {
    unsigned folders;
    bool column;
};

/* A loader may give one file as a path and as a URL. */
static const char *path_of(const struct parsed_name *name) {
    return name->place + (g_str_has_prefix(name->place, "file://") ? strlen("file://") : 0);
}

/* Only an absolute path is cut: "node:internal/url" is the same everywhere. */
static const char *path_start(const struct parsed_name *name, unsigned folders) {
    const char *path = path_of(name), *start = name->line_end;
    if (*path != '/')
        return path;
    for (unsigned slashes = 0; start > path; start--)
        if (start[-1] == '/' && slashes++ == folders)
            break;
    return start;
}

static char *spell(const struct parsed_name *name, struct detail detail) {
    const char *path = path_start(name, detail.folders);
    const char *end = detail.column ? name->function_end : name->line_end;
    GString *text = g_string_new(name->place == name->function ? "(anonymous) " : "");
    g_string_append_len(text, name->function, name->place - name->function);
    return g_string_free(g_string_append_len(text, path, end - path), FALSE);
}

static guint64 column_of(const struct parsed_name *name) {
    return *name->line_end == ':' ? g_ascii_strtoull(name->line_end + 1, NULL, 10) : 0;
}

static void tell_apart(const struct parsed_name *a, const struct parsed_name *b,
                       struct detail *detail) {
    const char *in_a = a->line_end, *in_b = b->line_end;
    unsigned shared = 0;
    while (in_a > path_of(a) && in_b > path_of(b) && in_a[-1] == in_b[-1]) {
        shared += *--in_a == '/';
        in_b--;
    }
    bool a_has_more = in_a > path_of(a), b_has_more = in_b > path_of(b);
    if (!a_has_more && !b_has_more)
        detail->column |= column_of(a) != column_of(b);
    else /* "a.js" and "/b/a.js" share no slash */
        detail->folders = MAX(detail->folders, MAX(shared, a_has_more != b_has_more));
}

static int by_path_from_its_end(gconstpointer left, gconstpointer right) {
    const struct parsed_name *a = left, *b = right;
    const char *in_a = a->line_end, *in_b = b->line_end;
    while (in_a > path_of(a) && in_b > path_of(b))
        if (*--in_a != *--in_b)
            return *in_a - *in_b;
    return (in_a > path_of(a)) - (in_b > path_of(b));
}

static void add_to_group(GHashTable *groups, const char *shortest, const char *symbol) {
    struct parsed_name name = parse_name(symbol);
    if (!g_hash_table_contains(groups, shortest))
        g_hash_table_insert(groups, g_strdup(shortest), g_array_new(FALSE, FALSE, sizeof name));
    g_array_append_val(g_hash_table_lookup(groups, shortest), name);
}

/* The parsed names that share a shortest name, by that. Most have theirs alone, and get no group.
 */
static GHashTable *group_namesakes(const struct profile *profile) {
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autoptr(GStringChunk) keys = g_string_chunk_new(1 << 16);
    g_autoptr(GHashTable) first_symbols = g_hash_table_new(g_str_hash, g_str_equal);
    for (function_id id = 0; id < profile->functions->len; id++) {
        const struct function *function = profile_function(profile, id);
        if (!frame_kind_is_generated(function->kind))
            continue;
        struct parsed_name name = parse_name(function->symbol);
        if (!name.place)
            continue;
        g_autofree char *shortest = spell(&name, (struct detail){0});
        const char *first = g_hash_table_lookup(first_symbols, shortest);
        if (first && !g_hash_table_contains(groups, shortest))
            add_to_group(groups, shortest, first);
        if (first)
            add_to_group(groups, shortest, function->symbol);
        else
            g_hash_table_insert(first_symbols, g_string_chunk_insert(keys, shortest),
                                (gpointer)function->symbol);
    }
    return groups;
}

/* Two profiles may have one script in different folders, so namesakes are sought within each. */
static void add_profile(ScriptNames *names, const struct profile *profile) {
    g_autoptr(GHashTable) groups = group_namesakes(profile);
    GHashTableIter each;
    g_hash_table_iter_init(&each, groups);
    for (gpointer shortest, value; g_hash_table_iter_next(&each, &shortest, &value);) {
        if (!g_hash_table_contains(names, shortest))
            g_hash_table_insert(names, g_strdup(shortest), g_new0(struct detail, 1));
        GArray *group = value;
        g_array_sort(group, by_path_from_its_end);
        const struct parsed_name *sorted = &g_array_index(group, struct parsed_name, 0);
        for (guint i = 1; i < group->len; i++)
            tell_apart(&sorted[i - 1], &sorted[i], g_hash_table_lookup(names, shortest));
    }
}

ScriptNames *script_names_new(const struct profile *profile, const struct profile *base) {
    ScriptNames *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    add_profile(names, profile);
    if (base)
        add_profile(names, base);
    return names;
}

char *script_name(const ScriptNames *names, const char *symbol) {
    struct parsed_name name = parse_name(symbol);
    if (!name.place)
        return NULL;
    g_autofree char *shortest = spell(&name, (struct detail){0});
    const struct detail *detail = g_hash_table_lookup((ScriptNames *)names, shortest);
    return detail ? spell(&name, *detail) : g_steal_pointer(&shortest);
}
