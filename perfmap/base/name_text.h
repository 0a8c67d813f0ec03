/*
 * Any bytes as one line of valid UTF-8, which a terminal, JSON and XML can all hold. It needs libc
 * alone: programs get it by linking the CMake target perfmap_formats.
 *
 * Both functions need NAME_TEXT_MAX(length) bytes at `out`, add no NUL, and return the text's end.
 */
#pragma once

#include <stddef.h>

#define NAME_TEXT_MAX(length) (4 * (size_t)(length))

/* Writes control characters, line separators, U+FFFE, U+FFFF and invalid UTF-8 as \xNN. A second
 * pass changes nothing, so this suits paths, messages and names that may be escaped already. */
char *pm_printable_text(char *out, const char *bytes, size_t length);

/* Also escapes a space at either end and a backslash before an x, so that different names stay
 * different. This is how the perf map, the jitdump and ELF symbol tables spell a raw name. */
char *pm_name_text(char *out, const char *name, size_t length);
