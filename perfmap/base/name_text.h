/* A name as the perf map, the jitdump and ELF symbol tables carry it: one line of valid UTF-8. */
#pragma once

#include <stddef.h>

#define NAME_TEXT_MAX(length) (4 * (size_t)(length))

/*
 * Writes control characters, line separators, invalid UTF-8 and a space at either end as \xNN, and
 * likewise a backslash before an x, so that different names stay different. Adds no NUL, and
 * returns the end of the text.
 */
char *pm_name_text(char *out, const char *name, size_t length);
