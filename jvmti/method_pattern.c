#include "jvmti/method_pattern.h"

#include <string.h>

struct text {
    const char *next, *end;
};

/* "a.B.c(int, long)" has "a.B", "c" and "int, long". */
struct parts {
    struct text class_name, method, parameters;
};

static bool split(const char *name, struct parts *parts) {
    const char *end = name + strlen(name);
    /* Kotlin allows parentheses in a method's name, but no dot. */
    const char *open = end > name && end[-1] == ')' ? strrchr(name, '(') : NULL;
    const char *dot = memrchr(name, '.', (size_t)((open ?: end) - name));
    if (!dot)
        return false;
    *parts = (struct parts){{name, dot}, {dot + 1, open ?: end}, {NULL, NULL}};
    if (open)
        parts->parameters = (struct text){open + 1, end - 1};
    return true;
}

static const char *next_character(const char *text) {
    do
        text++;
    while ((*text & 0xc0) == 0x80);
    return text;
}

/* fnmatch would follow the JVM's locale, and take an array's brackets for a set. */
static bool glob(struct text pattern, struct text text) {
    const char *star = NULL, *resume = NULL;
    while (text.next < text.end) {
        char wanted = pattern.next < pattern.end ? *pattern.next++ : '\0';
        if (wanted == '*') {
            star = pattern.next;
            resume = text.next;
        } else if (wanted == '?') {
            text.next = next_character(text.next);
        } else if (wanted == *text.next) {
            text.next++;
        } else if (star) {
            pattern.next = star;
            text.next = resume = next_character(resume);
        } else {
            return false;
        }
    }
    while (pattern.next < pattern.end && *pattern.next == '*')
        pattern.next++;
    return pattern.next == pattern.end;
}

static bool matches_type(struct text pattern, struct text type) {
    while (!glob(pattern, type)) {
        const char *dot = memchr(type.next, '.', (size_t)(type.end - type.next));
        if (!dot)
            return false;
        type.next = dot + 1;
    }
    return true;
}

static struct text next_type(struct text *list) {
    const char *comma = memchr(list->next, ',', (size_t)(list->end - list->next));
    struct text type = {list->next, comma ?: list->end};
    list->next = comma ? comma + 1 : list->end;
    while (type.next < type.end && *type.next == ' ')
        type.next++;
    while (type.next < type.end && type.end[-1] == ' ')
        type.end--;
    return type;
}

/* A last * stands for any further parameters too. */
static bool matches_parameters(struct text patterns, struct text types) {
    while (patterns.next < patterns.end) {
        struct text pattern = next_type(&patterns);
        if (pattern.next + 1 == patterns.end && *pattern.next == '*')
            return true;
        if (!matches_type(pattern, next_type(&types)))
            return false;
    }
    return types.next == types.end;
}

bool is_method_pattern(const char *pattern) {
    struct parts parts;
    return split(pattern, &parts) && !strstr(pattern, "::");
}

bool method_pattern_matches_class(const char *pattern, const char *class_name) {
    struct parts wanted;
    return split(pattern, &wanted) &&
           matches_type(wanted.class_name, (struct text){class_name, strchr(class_name, '\0')});
}

bool method_pattern_matches(const char *pattern, const char *method) {
    struct parts wanted, name;
    return split(pattern, &wanted) && split(method, &name) && glob(wanted.method, name.method) &&
           matches_type(wanted.class_name, name.class_name) &&
           (!wanted.parameters.next || matches_parameters(wanted.parameters, name.parameters));
}
