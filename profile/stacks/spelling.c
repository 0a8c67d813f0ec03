#include "profile/stacks/spelling.h"

#include <glib.h>
#include <stdbool.h>

/* XML forbids U+FFFE and U+FFFF. */
static bool is_text(gunichar character) {
    return g_unichar_validate(character) && !g_unichar_iscntrl(character) &&
           (character | 1) != 0xffff;
}

char *spell_as_text(const char *bytes) {
    const char *rest = bytes;
    while (g_ascii_isprint(*rest))
        rest++;
    GString *text = g_string_new_len(bytes, rest - bytes);
    while (*rest) {
        gunichar character = g_utf8_get_char_validated(rest, -1);
        if (is_text(character)) {
            g_string_append_unichar(text, character);
            rest = g_utf8_next_char(rest);
        } else {
            static const char digits[] = "0123456789abcdef";
            unsigned char byte = (unsigned char)*rest++;
            char escape[] = {'\\', 'x', digits[byte >> 4], digits[byte & 0xf]};
            g_string_append_len(text, escape, sizeof escape);
        }
    }
    return g_string_free(text, FALSE);
}
