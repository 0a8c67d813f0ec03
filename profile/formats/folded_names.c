#include "profile/formats/folded_names.h"

#include <string.h>

#define SEMICOLON "\\x3b"
#define HASH "\\x23"
#define BACKSLASH "\\x5c"

/* The character that an escape at the start of the text stands for, or 0. */
static char escaped_character(const char *text) {
    if (*text != '\\')
        return 0;
    if (g_str_has_prefix(text, SEMICOLON))
        return ';';
    if (g_str_has_prefix(text, HASH))
        return '#';
    return g_str_has_prefix(text, BACKSLASH) ? '\\' : 0;
}

void folded_name_append(GString *line, const char *name) {
    if (line->len == 0 && *name == '#') {
        g_string_append(line, HASH);
        name++;
    }
    for (;; name++) {
        size_t plain = strcspn(name, ";\\");
        g_string_append_len(line, name, (gssize)plain);
        name += plain;
        if (!*name)
            return;
        g_string_append(line, *name == ';'              ? SEMICOLON
                              : escaped_character(name) ? BACKSLASH
                                                        : "\\");
    }
}

void folded_name_decode(char *name) {
    char *out = strchrnul(name, '\\');
    for (const char *in = out; *in;) {
        char character = escaped_character(in);
        *out++ = character ? character : *in;
        in += character ? strlen(SEMICOLON) : 1;
    }
    *out = '\0';
}

const char *folded_mark(enum frame_kind kind) {
    switch (kind) {
    case FRAME_KERNEL:
        return "_[k]";
    case FRAME_INLINED:
        return "_[i]";
    case FRAME_STUB:
    case FRAME_INTERPRETER:
    case FRAME_COMPILED:
        return "_[j]";
    default:
        return "";
    }
}
