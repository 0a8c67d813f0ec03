#include "cli/java/values.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/java/decimal.h"

static bool parse_integer(enum stub_type type, const char *text, union stub_value *value) {
    gint64 most = type == STUB_TYPE_BYTE    ? INT8_MAX
                  : type == STUB_TYPE_SHORT ? INT16_MAX
                  : type == STUB_TYPE_INT   ? INT32_MAX
                                            : INT64_MAX;
    gint64 number;
    if (!g_ascii_string_to_signed(text, 10, -most - 1, most, &number, NULL))
        return false;
    *value = type == STUB_TYPE_LONG ? (union stub_value){.as_long = number}
                                    : (union stub_value){.as_int = (int32_t)number};
    return true;
}

static bool parse_primitive(enum stub_type type, const char *text, union stub_value *value) {
    char *end;
    *value = (union stub_value){0};
    switch (type) {
    case STUB_TYPE_BOOLEAN:
        value->as_int = g_str_equal(text, "true");
        return value->as_int || g_str_equal(text, "false");
    case STUB_TYPE_CHAR:
        value->as_int = (int32_t)g_utf8_get_char_validated(text, -1);
        return value->as_int > 0 && value->as_int <= UINT16_MAX && !*g_utf8_next_char(text);
    case STUB_TYPE_FLOAT:
        value->as_float = strtof(text, &end);
        return end > text && !*end;
    case STUB_TYPE_DOUBLE:
        value->as_double = strtod(text, &end);
        return end > text && !*end;
    default:
        return parse_integer(type, text, value);
    }
}

int parse_java_value(struct stub_interpreter *interpreter, struct stub_java_type type,
                     const char *text, union stub_value *value) {
    if (!type.is_array)
        return parse_primitive(type.element, text, value) ? 0 : -EINVAL;
    value->as_object = NULL;
    if (g_str_equal(text, "null"))
        return 0;
    bool has_brackets = *text == '[' && g_str_has_suffix(text, "]");
    g_autofree char *list = g_strndup(text + has_brackets, strlen(text) - 2 * has_brackets);
    g_auto(GStrv) items = g_strsplit(g_strstrip(list), ",", -1);
    struct stub_array *array;
    int error = stub_interpreter_new_array(interpreter, type.element, (int32_t)g_strv_length(items),
                                           &array);
    if (error)
        return error;
    for (int32_t i = 0; items[i]; i++) {
        union stub_value element;
        if (!parse_primitive(type.element, g_strstrip(items[i]), &element))
            return -EINVAL;
        stub_array_set(array, i, element);
    }
    value->as_object = array;
    return 0;
}

/* Half of a surrogate pair has no UTF-8. */
static void print_char(FILE *out, gunichar unit) {
    char bytes[6];
    fwrite(bytes, 1, g_unichar_to_utf8(g_unichar_validate(unit) ? unit : '?', bytes), out);
}

static void print_primitive(FILE *out, enum stub_type type, union stub_value value) {
    if (type == STUB_TYPE_BOOLEAN)
        fputs(value.as_int ? "true" : "false", out);
    else if (type == STUB_TYPE_CHAR)
        print_char(out, value.as_int);
    else if (type == STUB_TYPE_FLOAT)
        print_java_decimal(out, value.as_float, true);
    else if (type == STUB_TYPE_DOUBLE)
        print_java_decimal(out, value.as_double, false);
    else if (type != STUB_TYPE_VOID)
        fprintf(out, "%" G_GINT64_FORMAT, type == STUB_TYPE_LONG ? value.as_long : value.as_int);
}

void print_java_value(FILE *out, struct stub_java_type type, union stub_value value) {
    if (!type.is_array) {
        print_primitive(out, type.element, value);
        return;
    }
    const struct stub_array *array = value.as_object;
    if (!array) {
        fputs("null", out);
        return;
    }
    fputc('[', out);
    for (int32_t i = 0; i < array->length; i++) {
        fputs(i ? ", " : "", out);
        print_primitive(out, type.element, stub_array_get(array, i));
    }
    fputc(']', out);
}

char *java_type_text(struct stub_java_type type) {
    return g_strconcat(stub_java_type_name(type.element), type.is_array ? "[]" : "", NULL);
}
