#include "profile/view/names.h"

#include <string.h>

#include "profile/formats/elf/demangle.h"
#include "profile/runtimes/names.h"
#include "profile/view/script_names.h"

static struct function *function_at(struct profile *profile, function_id id) {
    return &g_array_index(profile->functions, struct function, id);
}

static void set_name(struct profile *profile, struct function *function, const char *name) {
    function->name = strcmp(name, function->symbol) == 0
                         ? function->symbol
                         : g_string_chunk_insert(profile->strings, name);
}

/* PHP's "main" or Julia's "exp" must not merge with the C function of that name. */
static GHashTable *native_symbols(const struct profile *profile) {
    GHashTable *symbols = g_hash_table_new(g_str_hash, g_str_equal);
    for (function_id id = 0; id < profile->functions->len; id++) {
        const struct function *function = profile_function(profile, id);
        if (function->kind == FRAME_NATIVE || function->kind == FRAME_KERNEL)
            g_hash_table_add(symbols, (gpointer)function->symbol);
    }
    return symbols;
}

static void merge_tiers(struct profile *profile) {
    g_autoptr(GHashTable) natives = native_symbols(profile);
    for (function_id id = 0; id < profile->functions->len; id++) {
        struct function *function = function_at(profile, id);
        if (function->kind == FRAME_NATIVE || function->kind == FRAME_KERNEL) {
            size_t length = length_without_clone(function->symbol);
            function->name =
                function->symbol[length]
                    ? g_string_chunk_insert_len(profile->strings, function->symbol, (gssize)length)
                    : function->symbol;
        }
        if (!frame_kind_is_generated(function->kind))
            continue;
        struct parsed_name parsed = parse_name(function->symbol);
        if (parsed.place) {
            function->name = shortest_script_name(profile, &parsed);
            continue;
        }
        g_autofree char *name = name_in_reports(function->symbol);
        bool collides = strcmp(name, function->symbol) != 0 && !strpbrk(name, ". ") &&
                        g_hash_table_contains(natives, name);
        g_autofree char *marked = collides ? g_strconcat(name, " [JIT]", NULL) : NULL;
        set_name(profile, function, marked ?: name);
    }
}

static void keep_tiers(struct profile *profile) {
    for (function_id id = 0; id < profile->functions->len; id++) {
        struct function *function = function_at(profile, id);
        function->name = function->symbol;
        if (!frame_kind_is_generated(function->kind))
            continue;
        g_autofree char *symbol = without_class_numbers(function->symbol);
        bool needs_mark =
            function->kind == FRAME_INLINED && !g_str_has_suffix(symbol, INLINED_SUFFIX);
        g_autofree char *name = g_strconcat(symbol, needs_mark ? INLINED_SUFFIX : "", NULL);
        set_name(profile, function, name);
    }
}

/* "A.f(int) [tier 4]" gives "A.f [tier 4]", and "f (a.c)" gives "f". NULL if it has neither. */
static char *without_parentheses(const char *name) {
    const char *open = strchr(name, '('), *close = strrchr(name, ')');
    if (!open || open == name || close < open || (close[1] && !g_str_has_prefix(close + 1, " [")))
        return NULL;
    return g_strdup_printf("%.*s%s", (int)(open - name) - (open[-1] == ' '), name, close + 1);
}

static GHashTable *names_of(const struct profile *profile) {
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (function_id id = 0; id < profile->functions->len; id++)
        if (profile_function(profile, id)->kind != FRAME_THREAD)
            g_hash_table_add(names, (gpointer)profile_function(profile, id)->name);
    return names;
}

/* The other side may have one name for several functions: its recorder told none apart, or there
 * was no overload yet. Then only their sum compares. */
static void merge_namesakes(struct profile *profile, const struct profile *other) {
    g_autoptr(GHashTable) ours = names_of(profile), theirs = names_of(other);
    for (function_id id = 0; id < profile->functions->len; id++) {
        struct function *function = function_at(profile, id);
        g_autofree char *plain = without_parentheses(function->name);
        if (plain && function->kind != FRAME_THREAD && g_hash_table_contains(theirs, plain) &&
            !g_hash_table_contains(ours, plain) && !g_hash_table_contains(theirs, function->name))
            set_name(profile, function, plain);
    }
}

/* Each line of a function becomes a function. Stacks and samples stay as they are. */
static void add_lines(struct profile *profile) {
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (location_id id = 0; id < profile->locations->len; id++) {
        const struct location *location = profile_location(profile, id);
        for (uint32_t i = 0; i < location->frame_count; i++) {
            struct frame *frame = (struct frame *)&location->frames[i];
            if (!frame->line)
                continue;
            gpointer key = GSIZE_TO_POINTER((gsize)frame->function << 32 | frame->line);
            if (!g_hash_table_contains(ids, key)) {
                struct function function = *profile_function(profile, frame->function);
                g_autofree char *name = g_strdup_printf("%s:%u", function.name, frame->line);
                set_name(profile, &function, name);
                g_hash_table_insert(ids, key, GUINT_TO_POINTER(profile->functions->len));
                g_array_append_val(profile->functions, function);
            }
            frame->function = GPOINTER_TO_UINT(g_hash_table_lookup(ids, key));
        }
    }
}

/* What text does not mark is read as native, and the other profile may know better. */
static void borrow_kinds(struct profile *profile, const struct profile *other) {
    g_autoptr(GHashTable) kinds = g_hash_table_new(g_str_hash, g_str_equal);
    for (function_id id = 0; id < other->functions->len; id++) {
        const struct function *function = profile_function(other, id);
        if (function->kind != FRAME_INLINED && function->kind != FRAME_THREAD)
            g_hash_table_insert(kinds, (gpointer)function->name, (gpointer)function);
    }
    for (function_id id = 0; id < profile->functions->len; id++) {
        struct function *function = function_at(profile, id);
        const struct function *known = g_hash_table_lookup(kinds, function->name);
        if (known && function->kind == FRAME_NATIVE)
            function->kind = known->kind;
    }
}

void name_functions(struct profile *profile, struct profile *base, struct naming naming) {
    void (*rename_all)(struct profile *) = naming.tiers ? keep_tiers : merge_tiers;
    rename_all(profile);
    if (base)
        rename_all(base);
    if (!naming.tiers)
        tell_scripts_apart(profile, base);
    if (base) {
        merge_namesakes(profile, base);
        merge_namesakes(base, profile);
    }
    if (naming.lines)
        add_lines(profile);
    if (naming.lines && base)
        add_lines(base);
    if (base && base->info.kinds_guessed)
        borrow_kinds(base, profile);
    if (base && profile->info.kinds_guessed)
        borrow_kinds(profile, base);
}
