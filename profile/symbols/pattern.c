#include "profile/symbols/pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "perfmap/base/name_text.h"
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
    /* Of the symbol in hand. They are reused, as a process may have a million symbols. */
    GString *whole;
    GString *forms; /* the shorter ways to write it, each ended by a NUL; its function first */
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
    pattern->whole = g_string_new(NULL);
    pattern->forms = g_string_new(NULL);
    if (strpbrk(pattern->text, WILDCARDS)) {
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
    g_string_free(pattern->whole, TRUE);
    g_string_free(pattern->forms, TRUE);
    g_free(pattern);
}

static const char *spell(struct pattern *pattern, const char *symbol) {
    size_t length = strlen(symbol);
    char *whole = g_string_set_size(pattern->whole, NAME_TEXT_MAX(length))->str;
    *pm_printable_text(whole, symbol, length) = '\0';
    return whole;
}

static void add_form(GString *forms, const char *start, const char *end) {
    g_string_append_len(forms, start, end - start);
    g_string_append_c(forms, '\0');
}

static void add_forms_from(GString *forms, const char *start, const struct parsed_name *name) {
    add_form(forms, start, name->function_end);
    if (*name->function_end)
        add_form(forms, start, strchr(start, '\0'));
    if (name->short_end != name->function_end)
        add_form(forms, start, name->short_end);
}

/* Lists the shorter ways to write the name, and returns the first: its function. */
static const char *first_form(struct pattern *pattern, const struct parsed_name *name) {
    GString *forms = g_string_truncate(pattern->forms, 0);
    add_forms_from(forms, name->function, name);
    if (name->optional_prefix)
        add_form(g_string_append(forms, name->optional_prefix), name->function, name->function_end);
    if (name->short_start != name->function)
        add_forms_from(forms, name->short_start, name);
    /* A "::" in brackets, as in "f(std::string)", ends no group. */
    int depth = 0;
    for (const char *at = name->function; at + 2 < name->short_end && !name->needs_group; at++) {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        if (depth <= 0 && at[0] == ':' && at[1] == ':')
            add_forms_from(forms, at + 2, name);
    }
    return forms->str;
}

static const char *next_form(const struct pattern *pattern, const char *form) {
    form += strlen(form) + 1;
    return form < pattern->forms->str + pattern->forms->len ? form : NULL;
}

static bool matches(const struct pattern *pattern, const char *form) {
    return (pattern->glob ? fnmatch(pattern->glob, form, 0) : strcmp(pattern->text, form)) == 0;
}

enum match pattern_match(struct pattern *pattern, const char *symbol) {
    const char *whole = spell(pattern, symbol);
    if (!strstr(whole, pattern->fragment))
        return MATCH_NONE;
    if (strcmp(pattern->text, whole) == 0)
        return MATCH_EXACT;
    struct parsed_name name = parse_name(whole);
    const char *form = first_form(pattern, &name);
    if (strcmp(pattern->text, form) == 0)
        return MATCH_FUNCTION;
    while (form && !matches(pattern, form))
        form = next_form(pattern, form);
    return form || matches(pattern, whole) ? MATCH_PARTIAL : MATCH_NONE;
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

char *list_names(const GPtrArray *names, guint limit) {
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, limit); i++) {
        const char *separator = i + 1 < names->len ? ", " : " or ";
        g_string_append_printf(list, "%s'%s'", i ? separator : "", (const char *)names->pdata[i]);
    }
    if (names->len > limit)
        g_string_append_printf(list, " or %u more", names->len - limit);
    return g_string_free(list, FALSE);
}

/* Levenshtein's, ignoring case. Gives up with some larger number once it must exceed `limit`. */
static size_t edit_distance(const char *typed, size_t length, const char *name, size_t limit) {
    size_t row[SUGGESTED_LENGTH_MAX + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (size_t least = 0; *name && least <= limit; name++) {
        size_t diagonal = row[0]++;
        least = row[0];
        for (size_t i = 1; i <= length; i++) {
            size_t replaced =
                diagonal + (tolower((uint8_t)typed[i - 1]) != tolower((uint8_t)*name));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
            least = MIN(least, row[i]);
        }
    }
    return row[length];
}

/* A few typos are nearest, then a name that contains the text. G_MAXSIZE if it is neither. */
static size_t distance_to(const char *typed, const char *name) {
    size_t length = strlen(typed), name_length = strlen(name);
    size_t allowed = MIN((length + 2) / 3, TYPOS_MAX);
    if (name_length + allowed >= length && name_length <= length + allowed) {
        size_t typos = edit_distance(typed, length, name, allowed);
        if (typos <= allowed && typos < length)
            return typos;
    }
    return strcasestr(name, typed) ? TYPOS_MAX + 1 + !g_str_has_suffix(name, typed) : G_MAXSIZE;
}

static GPtrArray *nearest_names(struct pattern *pattern, const GPtrArray *symbols) {
    GPtrArray *nearest = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *typed = g_strdup(pattern->text + strspn(pattern->text, WILDCARDS));
    cut_suffix(typed, "*");
    if (!*typed || strlen(typed) > SUGGESTED_LENGTH_MAX)
        return nearest;
    size_t least = G_MAXSIZE - 1;
    for (guint i = 0; i < symbols->len; i++) {
        const char *whole = spell(pattern, symbols->pdata[i]);
        struct parsed_name name = parse_name(whole);
        if (name.is_osr) /* trace would not take it for its function */
            continue;
        const char *function = first_form(pattern, &name);
        size_t to_form = distance_to(typed, function);
        for (const char *form = function; (form = next_form(pattern, form));) {
            size_t distance = distance_to(typed, form);
            to_form = MIN(to_form, distance);
        }
        size_t to_whole = strcmp(whole, function) == 0 ? to_form : distance_to(typed, whole);
        if (MIN(to_whole, to_form) < least)
            g_ptr_array_set_size(nearest, 0);
        least = MIN(least, MIN(to_whole, to_form));
        if (MIN(to_whole, to_form) == least)
            g_ptr_array_add(nearest, g_strdup(to_whole < to_form ? whole : function));
    }
    keep_distinct(nearest);
    return nearest;
}

char *suggest_names(struct pattern *pattern, const GPtrArray *symbols) {
    g_autoptr(GPtrArray) nearest = nearest_names(pattern, symbols);
    g_autofree char *list = list_names(nearest, SUGGESTIONS_SHOWN);
    return nearest->len ? g_strdup_printf("did you mean %s?", list) : NULL;
}

char *advise_on_miss(struct pattern *pattern, const GPtrArray *symbols, pid_t pid) {
    char *suggestion = suggest_names(pattern, symbols);
    if (suggestion)
        return suggestion;
    return pid ? g_strdup_printf("'stubscope list -p %d' shows the symbols", pid)
               : g_strdup("'stubscope list' shows the stubs");
}

static GPtrArray *best_matches(struct pattern *pattern, const GPtrArray *symbols) {
    GPtrArray *found = g_ptr_array_new();
    enum match best = MATCH_PARTIAL;
    for (guint i = 0; i < symbols->len; i++) {
        enum match match = pattern_match(pattern, symbols->pdata[i]);
        if (match > best)
            g_ptr_array_set_size(found, 0);
        best = MAX(best, match);
        if (match == best)
            g_ptr_array_add(found, symbols->pdata[i]);
    }
    keep_distinct(found);
    return found;
}

const char *choose_symbol(const char *text, const GPtrArray *symbols, pid_t pid, GError **error) {
    g_autoptr(Pattern) pattern = pattern_new(text);
    g_autoptr(GPtrArray) found = best_matches(pattern, symbols);
    if (found->len == 1)
        return found->pdata[0];
    g_autofree char *advice =
        found->len ? list_names(found, CHOICES_SHOWN) : advise_on_miss(pattern, symbols, pid);
    if (found->len)
        fail_with(error, ERROR_MALFORMED, "'%.200s' matches several symbols; name one of them: %s",
                  text, advice);
    else if (pid)
        fail_with(error, ERROR_MALFORMED, "process %d has no symbol '%s'; %s", pid, text, advice);
    else
        fail_with(error, ERROR_MALFORMED, "there is no stub '%.200s'; %s", text, advice);
    return NULL;
}
