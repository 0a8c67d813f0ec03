#include "base/text.h"

#include <math.h>
#include <string.h>

#include "perfmap/base/name_text.h"

char *printable(const char *bytes) {
    size_t length = strlen(bytes);
    char *text = g_malloc(NAME_TEXT_MAX(length) + 1);
    *pm_printable_text(text, bytes, length) = '\0';
    return text;
}

bool cut_suffix(char *text, const char *suffix) {
    bool has_suffix = g_str_has_suffix(text, suffix);
    if (has_suffix)
        text[strlen(text) - strlen(suffix)] = '\0';
    return has_suffix;
}

bool is_utf16(const char *bytes) {
    return g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff");
}

bool parse_seconds(const char *text, double *seconds) {
    char *end;
    *seconds = g_ascii_strtod(text, &end);
    return end > text && !*end && isfinite(*seconds) && *seconds >= 0;
}
