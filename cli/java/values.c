#include "cli/java/values.h"

#include "cli/java/decimal.h"

/* A lone surrogate has no UTF-8 encoding, so Java prints '?'. */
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
