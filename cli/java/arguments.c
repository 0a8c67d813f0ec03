#include "cli/java/arguments.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/java/values.h"

static gint64 max_value(enum stub_type type) {
    return type == STUB_TYPE_BYTE    ? INT8_MAX
           : type == STUB_TYPE_SHORT ? INT16_MAX
           : type == STUB_TYPE_INT   ? INT32_MAX
                                     : INT64_MAX;
}

static bool parse_integer(enum stub_type type, const char *text, union stub_value *value) {
    gint64 number;
    if (!g_ascii_string_to_signed(text, 10, -max_value(type) - 1, max_value(type), &number, NULL))
        return false;
    *value = type == STUB_TYPE_LONG ? (union stub_value){.as_long = number}
                                    : (union stub_value){.as_int = (int32_t)number};
    return true;
}

/* Like javac, rejects a number that underflows to zero or overflows to infinity. */
static bool parse_floating(enum stub_type type, const char *text, union stub_value *value) {
    char *end;
    errno = 0;
    double number = type == STUB_TYPE_FLOAT ? (value->as_float = strtof(text, &end))
                                            : (value->as_double = strtod(text, &end));
    return end > text && !*end && (errno != ERANGE || (isfinite(number) && number != 0));
}

static bool parse_primitive(enum stub_type type, const char *text, union stub_value *value) {
    *value = (union stub_value){0};
    switch (type) {
    case STUB_TYPE_BOOLEAN:
        value->as_int = g_str_equal(text, "true");
        return value->as_int || g_str_equal(text, "false");
    case STUB_TYPE_CHAR:
        value->as_int = (int32_t)g_utf8_get_char_validated(text, -1);
        return value->as_int > 0 && value->as_int <= UINT16_MAX && !*g_utf8_next_char(text);
    case STUB_TYPE_FLOAT:
    case STUB_TYPE_DOUBLE:
        return parse_floating(type, text, value);
    default:
        return parse_integer(type, text, value);
    }
}

/* Appends the elements of "[1, 2]" or "1,2". */
static bool parse_elements(enum stub_type type, const char *text, GArray *elements) {
    bool has_brackets = *text == '[' && g_str_has_suffix(text, "]");
    g_autofree char *list = g_strndup(text + has_brackets, strlen(text) - 2 * has_brackets);
    g_auto(GStrv) items = g_strsplit(g_strstrip(list), ",", -1);
    for (char **item = items; *item; item++) {
        union stub_value element;
        if (!parse_primitive(type, g_strstrip(*item), &element))
            return false;
        g_array_append_val(elements, element);
    }
    return true;
}

/* Gives -EINVAL for wrong syntax, and -ENOMEM for a full heap. */
static int parse_argument(struct stub_java_type type, const char *text,
                          struct stub_interpreter *interpreter, union stub_value *value) {
    if (!type.is_array)
        return parse_primitive(type.element, text, value) ? 0 : -EINVAL;
    value->as_object = NULL;
    if (g_str_equal(text, "null"))
        return 0;
    g_autoptr(GArray) elements = g_array_new(FALSE, FALSE, sizeof *value);
    if (!parse_elements(type.element, text, elements))
        return -EINVAL;
    if (!interpreter)
        return 0;
    struct stub_array *array;
    if (stub_interpreter_new_array(interpreter, type.element, (int32_t)elements->len, &array) < 0)
        return -ENOMEM;
    for (int32_t i = 0; i < array->length; i++)
        stub_array_set(array, i, g_array_index(elements, union stub_value, i));
    value->as_object = array;
    return 0;
}

static char *syntax_of(struct stub_java_type type) {
    g_autofree char *integer =
        g_strdup_printf("a decimal from %" PRId64 " to %" PRId64, -max_value(type.element) - 1,
                        max_value(type.element));
    bool is_floating = type.element == STUB_TYPE_FLOAT || type.element == STUB_TYPE_DOUBLE;
    const char *one = type.element == STUB_TYPE_BOOLEAN ? "true or false"
                      : type.element == STUB_TYPE_CHAR  ? "one character up to U+FFFF"
                      : is_floating ? "a number in its range, such as 2.5e3, NaN or -Infinity"
                                    : integer;
    return g_strconcat(type.is_array ? "null or [A,B,...], each " : "", one, NULL);
}

enum exit_status parse_java_arguments(const struct stub_method *method, char **words,
                                      struct stub_interpreter *interpreter,
                                      union stub_value *values) {
    for (size_t i = 0; i < method->parameter_count; i++) {
        int error = parse_argument(method->parameters[i], words[i], interpreter, &values[i]);
        if (!error)
            continue;
        if (error == -ENOMEM)
            return fail("argument %zu of %s does not fit in the heap; raise --heap", i + 1,
                        method->symbol);
        g_autofree char *type = java_type_text(method->parameters[i]);
        g_autofree char *syntax = syntax_of(method->parameters[i]);
        return fail_usage("argument %zu of %s is of type %s: write %s, not '%s'", i + 1,
                          method->symbol, type, syntax, words[i]);
    }
    return STATUS_OK;
}
