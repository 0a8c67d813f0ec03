#include "profile/runtimes/names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "profile/runtimes/runtime.h"

#define NO_COLON_NEXT "[!:]*"

/* fnmatch first widens both strings, so a pattern's plain start and usual end are matched here. */
static bool matches(const char *pattern, const char *name) {
    for (; *pattern && *pattern != '*' && *pattern != '?' && *pattern != '['; pattern++, name++)
        if (*pattern != *name)
            return false;
    if (strcmp(pattern, NO_COLON_NEXT) == 0)
        return *name && *name != ':';
    return strcmp(pattern, "*") == 0 || fnmatch(pattern, name, 0) == 0;
}

static enum frame_kind kind_by_rules(const char *name, enum name_source source,
                                     enum frame_kind otherwise) {
    for (size_t i = 0; runtimes[i]; i++) {
        for (const struct kind_rule *rule = runtimes[i]->kinds; rule && rule->pattern; rule++)
            if (*rule->pattern == *name && source >= rule->from && matches(rule->pattern, name))
                return rule->kind;
    }
    return otherwise;
}

enum frame_kind frame_kind_from_name(const char *name, enum frame_kind otherwise) {
    return kind_by_rules(name, FROM_ANYWHERE, otherwise);
}

enum frame_kind frame_kind_of_generated(const char *name) {
    return kind_by_rules(name, FROM_ANYWHERE, FRAME_COMPILED);
}

enum frame_kind frame_kind_of_native(const char *name) {
    return kind_by_rules(name, FROM_BINARY, FRAME_NATIVE);
}

enum frame_kind frame_kind_of_foreign(const char *name, bool in_jvm) {
    bool is_stub = in_jvm && !may_be_java_method(name);
    return kind_by_rules(name, FROM_JIT_FILE, is_stub ? FRAME_STUB : FRAME_COMPILED);
}

enum frame_kind frame_kind_of_folded(const char *name) {
    if (g_str_has_suffix(name, INLINED_SUFFIX))
        return FRAME_INLINED;
    struct parsed_name parsed = parse_name(name);
    bool is_method = looks_like_java_method(name) || looks_like_script_function(name) ||
                     parsed.tier != TIER_UNKNOWN ||
                     (parsed.function > name && !parsed.has_one_spelling);
    return frame_kind_from_name(name, is_method ? FRAME_COMPILED : FRAME_NATIVE);
}

struct parsed_name parse_name(const char *symbol) {
    struct parsed_name name = {.function = symbol, .function_end = symbol + strlen(symbol)};
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->parse_name && runtimes[i]->parse_name(symbol, &name))
            break;
    name.short_start = name.short_start ?: name.function;
    name.short_end = name.short_end ?: name.function_end;
    return name;
}

char *function_of(const char *symbol) {
    struct parsed_name name = parse_name(symbol);
    return g_strndup(name.function, (size_t)(name.function_end - name.function));
}

char *name_in_reports(const char *symbol) {
    if (parse_name(symbol).has_one_spelling)
        return g_strdup(symbol);
    g_autofree char *function = function_of(symbol);
    cut_suffix(function, INLINED_SUFFIX);
    return without_class_numbers(*function ? function : symbol);
}

bool is_jvm_library(const char *path) {
    return file_name_matches(path, runtime_java.files);
}

bool is_php_file(const char *path) {
    return file_name_matches(path, runtime_php.files);
}
