#include "cli/java/class_file.h"

#include <errno.h>

enum {
    MAX_FILE_BYTES = 64 << 20
};

enum exit_status read_class_file(const char *path, struct stub_class **loaded) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fail("cannot open %s: %s", path, g_strerror(errno));
    g_autofree uint8_t *bytes = g_malloc(MAX_FILE_BYTES + 1);
    size_t size = fread(bytes, 1, MAX_FILE_BYTES + 1, file);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    if (error)
        return fail("cannot read %s: %s", path, g_strerror(error));
    if (size > MAX_FILE_BYTES)
        return fail("%s: larger than %d MiB, the limit for a class file", path,
                    MAX_FILE_BYTES >> 20);
    struct stub_problem problem;
    if (stub_class_read(bytes, size, loaded, &problem) < 0)
        return fail("%s: %s", path, problem.text);
    return STATUS_OK;
}

static bool is_named(const struct stub_method *method, const char *name) {
    if (!g_str_has_prefix(name, method->name))
        return false;
    const char *rest = name + strlen(method->name);
    return !*rest || g_str_equal(rest, method->descriptor);
}

static enum exit_status fail_with_choices(const GPtrArray *methods, const char *name,
                                          const char *reason) {
    g_autoptr(GString) choices = g_string_new(NULL);
    for (guint i = 0; i < methods->len; i++) {
        const struct stub_method *method = methods->pdata[i];
        g_string_append_printf(choices, "%s%s%s", i ? ", " : "", method->name, method->descriptor);
    }
    return fail_usage("'%s' %s: %s", name, reason, methods->len ? choices->str : "none");
}

enum exit_status choose_method(const struct stub_class *loaded, const char *name,
                               size_t argument_count, const struct stub_method **chosen) {
    g_autoptr(GPtrArray) runnable = g_ptr_array_new();
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    g_autoptr(GPtrArray) same_arity = g_ptr_array_new();
    struct stub_problem problem;
    const struct stub_method *method;
    for (size_t i = 0; (method = stub_class_method(loaded, i)); i++) {
        if (stub_method_check(method, &problem) == 0)
            g_ptr_array_add(runnable, (gpointer)method);
        if (!is_named(method, name))
            continue;
        g_ptr_array_add(named, (gpointer)method);
        if (method->parameter_count == argument_count)
            g_ptr_array_add(same_arity, (gpointer)method);
    }
    if (named->len == 0)
        return fail_with_choices(runnable, name,
                                 "is not a method of the class; those that can run");
    const GPtrArray *candidates = same_arity->len ? same_arity : named;
    if (candidates->len > 1)
        return fail_with_choices(candidates, name, "is overloaded; name one of these");
    method = candidates->pdata[0];
    if (stub_method_check(method, &problem) < 0)
        return fail("%s", problem.text);
    if (method->parameter_count != argument_count)
        return fail_usage("%s%s takes %zu argument%s, not %zu", method->full_name,
                          method->descriptor, method->parameter_count,
                          method->parameter_count == 1 ? "" : "s", argument_count);
    *chosen = method;
    return STATUS_OK;
}
