/* Text from users, from other processes and from their files. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A copy for g_free, with control characters and invalid UTF-8 spelled \xNN, so that a name cannot
 * command a terminal, forge a line or break a report. */
char *printable(const char *bytes);

/* Returns whether the text had it. */
bool cut_suffix(char *text, const char *suffix);

/* Whether it begins with the byte-order mark of UTF-16. */
bool is_utf16(const char *bytes);

/* A finite number that is not negative, and nothing else. */
bool parse_seconds(const char *text, double *seconds);

/* `prefixes` ends in NULL, and has no empty one. */
static inline bool has_any_prefix(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (**prefixes == *text && g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}
