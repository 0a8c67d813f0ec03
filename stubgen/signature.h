/* The JVM's field and method descriptors, such as "[I" and "(IJD)D". */
#pragma once

#include <stubscope/interpreter.h>

/* In the order of enum stub_type. */
#define TYPE_LETTERS "VZBCSIJFDL"

struct signature {
    struct stub_java_type result;
    size_t count;
    struct stub_java_type parameters[STUB_ADAPTER_MAX_PARAMETERS];
};

/* Each advances *text past what it parsed, or to the first wrong character. */
bool stubgen_parse_type(const char **text, bool may_be_void, struct stub_java_type *type);
/* Takes the whole text. Gives -EINVAL if it is malformed, and -E2BIG for too many parameters. */
int stubgen_parse_signature(const char **text, struct signature *signature);

/* How a value is passed to and from C: an array is an object. */
static inline enum stub_type value_type(struct stub_java_type type) {
    return type.is_array ? STUB_TYPE_OBJECT : type.element;
}
