/* The names that patterns match, in UTF-8. The caller frees each. NULL without memory. */
#pragma once

#include <stdlib.h>

/* "java/util/Map$Entry" gives "java.util.Map$Entry". */
char *class_display_name(const char *name, size_t length);

/* "a.B", "c" and "([ILjava/lang/String;)V" give "a.B.c(int[], java.lang.String)". */
char *method_display_name(const char *class_name, const char *name, const char *descriptor);

static inline void free_text(char *const *text) {
    free(*text);
}

#define SCOPED_TEXT __attribute__((cleanup(free_text))) char *
