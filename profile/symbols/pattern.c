#include "profile/symbols/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "profile/runtimes/names.h"

#define WILDCARDS "*?"
#define CHOICES_SHOWN 8
#define SUGGESTIONS_SHOWN 3
#define TYPOS_MAX 3
#define SUGGESTED_LENGTH_MAX 256

struct pattern {
    char *text;
    char *glob;     /* for fnmatch; NULL without wildcards */
    char *fragment; /* of the text, which every matching symbol contains */
};

/* Other characters may be wildcards, or an optional prefix. */
static char *longest_word(const char *text) {
    const char *longest = text;
    size_t longest_length = 0;
    for (; *text; text++) {
        size_t length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.:");
        if (length > longest_length) {
            longest = text;
            longest_length = length;
        }
        text += length ? length - 1 : 0;
    }
    return g_strndup(longest, longest_length);
}

struct pattern *pattern_new(const char *text) {
    struct pattern *pattern = g_new0(struct pattern, 1);
    pattern->text = printable(text);
    pattern->fragment = longest_word(pattern->text);
    /* "JS:*f a.js:1:2" means one tier, even before the function has reached it. */
    struct parsed_name name = parse_name(pattern->text);
    if (strpbrk(name.has_star_mark ? name.function : pattern->text, WILDCARDS)) {
        GString *glob = g_string_new(pattern->text);
        g_string_replace(glob, "\\", "\\\\", 0);
        g_string_replace(glob, "[", "\\[", 0);
        pattern->glob = g_string_free(glob, FALSE);
    }
    return pattern;
}

void pattern_free(struct pattern *pattern) {
    g_free(pattern->text);
    g_free(pattern->glob);
    g_free(pattern->fragment);
    g_free(pattern);
}

/* The first two of forms_of. */
enum {
    FORM_WHOLE,
    FORM_FUNCTION
};

static void add_forms_from(GPtrArray *forms, const char *start, const struct parsed_name *name) {
    g_ptr_array_add(forms, g_strndup(start, (size_t)(name->function_end - start)));
    if (*name->function_end)
        g_ptr_array_add(forms, g_strdup(start));
    if (name->short_end != name->function_end)
        g_ptr_array_add(forms, g_strndup(start, (size_t)(name->short_end - start)));
}

/* Every way to write the symbol. */
static GPtrArray *forms_of(const char *symbol) {
    GPtrArray *forms = g_ptr_array_new_with_free_func(g_free);
    char *whole = printable(symbol);
    struct parsed_name name = parse_name(whole);
    g_ptr_array_add(forms, whole);
    add_forms_from(forms, name.function, &name);
    if (name.optional_prefix)
        g_ptr_array_add(forms, g_strconcat(name.optional_prefix, name.function, NULL));
    if (name.short_start != name.function)
        add_forms_from(forms, name.short_start, &name);
    /* A "::" in brackets, as in "f(std::string)", ends no group. */
    int depth = 0;
    for (const char *at = name.function; at + 2 < name.short_end && !name.needs_group; at++) {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        if (depth <= 0 && at[0] == ':' && at[1] == ':')
            add_forms_from(forms, at + 2, &name);
    }
    return forms;
}

enum match pattern_match(const struct pattern *pattern, const char *symbol) {
    g_autofree char *whole = printable(symbol);
    if (!strstr(whole, pattern->fragment))
        return MATCH_NONE;
    g_autoptr(GPtrArray) forms = forms_of(symbol);
    if (strcmp(pattern->text, whole) == 0)
        return MATCH_EXACT;
    if (!pattern->glob && strcmp(pattern->text, forms->pdata[FORM_FUNCTION]) == 0)
        return MATCH_FUNCTION;
    for (guint i = 0; i < forms->len; i++)
        if (pattern->glob ? fnmatch(pattern->glob, forms->pdata[i], 0) == 0
                          : strcmp(pattern->text, forms->pdata[i]) == 0)
            return MATCH_PARTIAL;
    return MATCH_NONE;
}

enum match pattern_best_match(const struct pattern *pattern, const GPtrArray *symbols) {
    enum match best = MATCH_NONE;
    for (guint i = 0; i < symbols->len; i++) {
        enum match match = pattern_match(pattern, symbols->pdata[i]);
        best = MAX(best, match);
    }
    return best;
}

static int by_text(gconstpointer a, gconstpointer b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorts the names, and drops repeats. */
static void keep_distinct(GPtrArray *names) {
    g_ptr_array_sort(names, by_text);
    for (guint i = names->len; i-- > 1;)
        if (strcmp(names->pdata[i], names->pdata[i - 1]) == 0)
            g_ptr_array_remove_index_fast(names, i);
    g_ptr_array_sort(names, by_text);
}

/* "'a', 'b' or 'c'" */
static char *list_names(const GPtrArray *names, guint limit) {
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, limit); i++) {
        const char *separator = i + 1 < names->len ? ", " : " or ";
        g_string_append_printf(list, "%s'%s'", i ? separator : "", (const char *)names->pdata[i]);
    }
    if (names->len > limit)
        g_string_append_printf(list, " or %u more", names->len - limit);
    return g_string_free(list, FALSE);
}

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *typed, size_t length, const char *name) {
    size_t row[SUGGESTED_LENGTH_MAX + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (g_ascii_tolower(typed[i - 1]) != g_ascii_tolower(*name));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

/* A few typos are nearest, then a name that contains the text. G_MAXSIZE if it is neither. */
static size_t distance_to(const char *typed, const char *name) {
    size_t length = strlen(typed), name_length = strlen(name);
    size_t allowed = MIN((length + 2) / 3, TYPOS_MAX);
    if (name_length + allowed >= length && name_length <= length + allowed) {
        size_t typos = edit_distance(typed, length, name);
        if (typos <= allowed && typos < length)
            return typos;
    }
    return strcasestr(name, typed) ? TYPOS_MAX + 1 + !g_str_has_suffix(name, typed) : G_MAXSIZE;
}

static GPtrArray *nearest_names(const char *text, const GPtrArray *symbols) {
    GPtrArray *nearest = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *typed = printable(text + strspn(text, WILDCARDS));
    if (g_str_has_suffix(typed, "*"))
        *strrchr(typed, '*') = '\0';
    if (!*typed || strlen(typed) > SUGGESTED_LENGTH_MAX)
        return nearest;
    size_t least = G_MAXSIZE - 1;
    for (guint i = 0; i < symbols->len; i++) {
        if (parse_name(symbols->pdata[i]).is_osr) /* trace would not take it for its function */
            continue;
        g_autoptr(GPtrArray) forms = forms_of(symbols->pdata[i]);
        size_t whole = distance_to(typed, forms->pdata[FORM_WHOLE]), shorter = G_MAXSIZE;
        for (guint j = FORM_FUNCTION; j < forms->len; j++) {
            size_t distance = distance_to(typed, forms->pdata[j]);
            shorter = MIN(shorter, distance);
        }
        if (MIN(whole, shorter) < least)
            g_ptr_array_set_size(nearest, 0);
        least = MIN(least, MIN(whole, shorter));
        if (MIN(whole, shorter) == least)
            g_ptr_array_add(nearest,
                            g_strdup(forms->pdata[whole < shorter ? FORM_WHOLE : FORM_FUNCTION]));
    }
    keep_distinct(nearest);
    return nearest;
}

char *advise_on_miss(const char *text, const GPtrArray *symbols, pid_t pid) {
    g_autoptr(GPtrArray) nearest = nearest_names(text, symbols);
    g_autofree char *list = list_names(nearest, SUGGESTIONS_SHOWN);
    if (nearest->len)
        return g_strdup_printf("did you mean %s?", list);
    return pid ? g_strdup_printf("'stubscope list -p %d' shows the symbols", pid)
               : g_strdup("'stubscope list' shows the stubs");
}

const char *choose_symbol(const char *text, const GPtrArray *symbols, pid_t pid, GError **error) {
    g_autoptr(Pattern) pattern = pattern_new(text);
    enum match best = pattern_best_match(pattern, symbols);
    if (best == MATCH_NONE) {
        g_autofree char *advice = advise_on_miss(text, symbols, pid);
        if (pid)
            fail_with(error, ERROR_MALFORMED, "process %d has no symbol '%s'; %s", pid, text,
                      advice);
        else
            fail_with(error, ERROR_MALFORMED, "there is no stub '%.200s'; %s", text, advice);
        return NULL;
    }
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    for (guint i = 0; i < symbols->len; i++)
        if (pattern_match(pattern, symbols->pdata[i]) == best)
            g_ptr_array_add(matches, symbols->pdata[i]);
    keep_distinct(matches);
    if (matches->len == 1)
        return matches->pdata[0];
    g_autofree char *list = list_names(matches, CHOICES_SHOWN);
    fail_with(error, ERROR_MALFORMED, "'%.200s' matches several symbols; name one of them: %s",
              text, list);
    return NULL;
}
