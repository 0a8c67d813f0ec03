#include "profile/view/script_names.h"

#include <string.h>

#define ANONYMOUS "(anonymous) "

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

static const char *spell(struct profile *profile, const struct parsed_name *name,
                         struct detail detail) {
    const char *path = path_start(name, detail.folders);
    const char *end = detail.column ? name->function_end : name->line_end;
    g_autofree char *text = g_malloc(sizeof ANONYMOUS + (size_t)(end - name->function));
    char *next = stpcpy(text, name->place == name->function ? ANONYMOUS : "");
    next = mempcpy(next, name->function, (size_t)(name->place - name->function));
    next = mempcpy(next, path, (size_t)(end - path));
    return g_string_chunk_insert_len(profile->strings, text, next - text);
}

const char *shortest_script_name(struct profile *profile, const struct parsed_name *name) {
    return spell(profile, name, (struct detail){0});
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

static void add_to_group(GHashTable *groups, const struct function *function) {
    struct parsed_name name = parse_name(function->symbol);
    if (!name.place)
        return;
    if (!g_hash_table_contains(groups, function->name))
        g_hash_table_insert(groups, (gpointer)function->name,
                            g_array_new(FALSE, FALSE, sizeof name));
    g_array_append_val(g_hash_table_lookup(groups, function->name), name);
}

/* The parsed names that share a shortest name, by that. Most have theirs alone, and no group. */
static GHashTable *group_namesakes(const struct profile *profile) {
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
    for (function_id id = 0; id < profile->functions->len; id++) {
        const struct function *function = profile_function(profile, id);
        if (!frame_kind_is_generated(function->kind))
            continue;
        const struct function *first = g_hash_table_lookup(firsts, function->name);
        if (first && !g_hash_table_contains(groups, function->name))
            add_to_group(groups, first);
        if (first)
            add_to_group(groups, function);
        else
            g_hash_table_insert(firsts, (gpointer)function->name, (gpointer)function);
    }
    return groups;
}

/* Two profiles may have one script in different folders, so namesakes are sought within each. */
static void find_details(GHashTable *details, const struct profile *profile) {
    g_autoptr(GHashTable) groups = group_namesakes(profile);
    GHashTableIter each;
    g_hash_table_iter_init(&each, groups);
    for (gpointer shortest, value; g_hash_table_iter_next(&each, &shortest, &value);) {
        if (!g_hash_table_contains(details, shortest))
            g_hash_table_insert(details, shortest, g_new0(struct detail, 1));
        GArray *group = value;
        g_array_sort(group, by_path_from_its_end);
        const struct parsed_name *sorted = &g_array_index(group, struct parsed_name, 0);
        for (guint i = 1; i < group->len; i++)
            tell_apart(&sorted[i - 1], &sorted[i], g_hash_table_lookup(details, shortest));
    }
}

static void add_details(struct profile *profile, GHashTable *details) {
    for (function_id id = 0; id < profile->functions->len; id++) {
        struct function *function = &g_array_index(profile->functions, struct function, id);
        const struct detail *detail = g_hash_table_lookup(details, function->name);
        if (!detail || !frame_kind_is_generated(function->kind))
            continue;
        struct parsed_name name = parse_name(function->symbol);
        if (name.place)
            function->name = spell(profile, &name, *detail);
    }
}

void tell_scripts_apart(struct profile *profile, struct profile *base) {
    g_autoptr(GHashTable) details = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    find_details(details, profile);
    if (base) {
        find_details(details, base);
        add_details(base, details);
    }
    add_details(profile, details);
}
