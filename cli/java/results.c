#include "cli/java/results.h"

#include <inttypes.h>

#include "cli/command.h"
#include "cli/java/values.h"
#include "cli/output.h"

static json_t *json_java_value(struct stub_java_type type, union stub_value value) {
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out)
        print_java_value(out, type, value);
    if (!out || fclose(out) != 0)
        g_error("out of memory");
    return json_stringn(text, size);
}

void print_java_result(const struct stub_method *method, union stub_value result) {
    bool is_void = method->result.element == STUB_TYPE_VOID;
    if (common_options.json) {
        g_autofree char *name = printable(method->symbol);
        g_autofree char *type = java_type_text(method->result);
        print_json_line(json_pack("{ss ss so}", "method", name, "type", type, "result",
                                  is_void ? json_null() : json_java_value(method->result, result)));
    } else if (!is_void) {
        print_java_value(stdout, method->result, result);
        putchar('\n');
    }
}

static char *frame_text(struct stub_java_frame frame, const char *source_file) {
    g_autofree char *text =
        source_file && frame.line
            ? g_strdup_printf("%s(%s:%u)", frame.method->full_name, source_file, frame.line)
            : g_strdup_printf("%s(%s)", frame.method->full_name, source_file ?: "Unknown Source");
    return printable(text);
}

void print_java_exception(const struct stub_exception *exception, const char *source_file) {
    static const char wrapper[] = "java.lang.ExceptionInInitializerError";
    g_auto(GStrv) frames = g_new0(char *, exception->frame_count + 1);
    for (size_t i = 0; i < exception->frame_count; i++)
        frames[i] = frame_text(exception->frames[i], source_file);
    const char *message = *exception->message ? exception->message : NULL;
    if (common_options.json) {
        json_t *stack = json_array();
        for (char **frame = frames; *frame; frame++)
            json_array_append_new(stack, json_string(*frame));
        print_json_line(json_pack("{ss ss? so ss*}", "exception", exception->name, "message",
                                  message, "stack", stack, "wrapped_in",
                                  exception->fails_initializer ? wrapper : NULL));
        return;
    }
    fputs("Exception in thread \"main\" ", stderr);
    if (exception->fails_initializer)
        fprintf(stderr, "%s\nCaused by: ", wrapper);
    fprintf(stderr, "%s%s%s\n", exception->name, message ? ": " : "", exception->message);
    for (char **frame = frames; *frame; frame++)
        fprintf(stderr, "\tat %s\n", *frame);
}

static int compare_counts_descending(const void *left_count, const void *right_count) {
    const struct stub_bytecode_count *left = left_count, *right = right_count;
    return (left->count < right->count) - (left->count > right->count);
}

void print_bytecode_counts(const struct stub_interpreter *interpreter) {
    struct stub_bytecode_count row;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof row);
    while (stub_interpreter_count(interpreter, rows->len, &row))
        g_array_append_val(rows, row);
    g_array_sort(rows, compare_counts_descending);
    for (guint i = 0; i < rows->len; i++) {
        row = g_array_index(rows, struct stub_bytecode_count, i);
        if (common_options.json)
            print_json_line(json_pack("{ss+ sI}", "symbol", "Interpreter::", row.name, "count",
                                      (json_int_t)row.count));
        else if (row.count)
            printf("%12" PRIu64 "  Interpreter::%s\n", row.count, row.name);
    }
}
