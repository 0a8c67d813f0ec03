#include "base/text.h"

#include <glib.h>
#include <string.h>

#include "perfmap/base/name_text.h"

char *printable(const char *bytes) {
    size_t length = strlen(bytes);
    char *text = g_malloc(NAME_TEXT_MAX(length) + 1);
    *pm_printable_text(text, bytes, length) = '\0';
    return text;
}
