/* The names that patterns match, in UTF-8. The caller frees each. NULL without memory. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "classfile/class_file.h"
#include "jvmti/agent/names.h"

/* See format_class. */
char *class_display_name(const char *name);

/* A method, among those of its class. */
struct named_method {
    char *name; /* "a.B.c(int[], java.lang.String)", which no other method has */
    size_t parameters_offset;
    const struct class_member *member, *all;
    size_t count;
};

struct named_method name_method(const char *class_name, const struct class_member *all,
                                size_t count, size_t index);

/* As `list` and reports spell it: see overloads.h. */
char *short_name_of(const struct named_method *method);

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
