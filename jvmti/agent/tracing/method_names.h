/* The names that patterns match, in UTF-8. The caller frees each. NULL without memory. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* "java/util/Map$Entry" gives "java.util.Map$Entry". */
char *class_display_name(const char *name, size_t length);

/* "a.B", "c" and "([ILjava/lang/String;)V" give "a.B.c(int[], java.lang.String)". */
char *method_display_name(const char *class_name, const char *name, const char *descriptor);

/* NULL for an array or a primitive type. */
char *name_of_class(jclass class);

/* A class that is being loaded has no object yet, so it is known by its name and loader. */
typedef uint64_t class_key;
class_key key_in_loader(const char *class_name, jobject loader);
class_key key_of_class(JNIEnv *jni, jclass class);

static inline bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline void free_text(char *const *text) {
    free(*text);
}

#define SCOPED_TEXT __attribute__((cleanup(free_text))) char *
