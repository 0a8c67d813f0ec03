#include "cli/trace/java_methods.h"

#include <string.h>

#include "base/error.h"
#include "cli/trace/row.h"
#include "jvmti/attach/target.h"
#include "jvmti/method_pattern.h"
#include "profile/symbols/pattern.h"

#define CHOICES_SHOWN 8

bool process_is_jvm(pid_t pid) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    return find_mapping(mappings, "*/libjvm.so");
}

bool names_java_method(const char *text) {
    return is_method_pattern(text) && !strstr(text, " [");
}

void add_method_rows(const struct method_trace *trace, bool timed, GArray *rows) {
    const GPtrArray *methods = method_trace_rows(trace);
    for (unsigned i = 0; i < methods->len; i++) {
        const struct method_row *method = methods->pdata[i];
        struct trace_row row = {.symbol = method->name, .reason = method->refusal};
        if (method->is_counted) {
            row.methods = BY_BYTECODE;
            row.count = method->totals.count;
            row.missing = method->refusal ? "some classes of this name are not counted" : NULL;
            row.timed = timed;
            row.latency.total_ns = method->totals.times.total_ns;
            for (size_t j = 0; j < TIME_BUCKETS; j++)
                row.latency.buckets[MIN(j, LATENCY_BUCKETS - 1)] += method->totals.times.buckets[j];
        }
        g_array_append_val(rows, row);
    }
}

/* The names of the rows that match, which stay the trace's. */
static GPtrArray *matching_names(const struct method_trace *trace, const char *pattern) {
    const GPtrArray *rows = method_trace_rows(trace);
    GPtrArray *names = g_ptr_array_new();
    for (unsigned i = 0; i < rows->len; i++) {
        const struct method_row *row = rows->pdata[i];
        if (method_pattern_matches(pattern, row->full_name))
            g_ptr_array_add(names, row->name);
    }
    return names;
}

bool has_matched_method(const struct method_trace *trace, const char *pattern) {
    g_autoptr(GPtrArray) names = matching_names(trace, pattern);
    return names->len;
}

static struct method_trace *start(pid_t pid, enum method_mode mode, const char *pattern,
                                  GError **error) {
    struct method_trace_options options = {mode, .patterns = (char *[]){(char *)pattern, NULL}};
    return method_trace_start(pid, &options, error);
}

static char *without_parameters(const char *method) {
    return g_strndup(method, strcspn(method, "("));
}

char *advise_on_method_miss(pid_t pid, const char *pattern) {
    g_autofree char *method = without_parameters(pattern);
    const char *dot = strrchr(method, '.');
    g_autofree char *all = g_strdup_printf("%.*s.*", dot ? (int)(dot - method) : 0, method);
    g_autoptr(MethodTrace) trace = start(pid, METHODS_LIST, all, NULL);
    if (!trace || !method_trace_rows(trace)->len)
        return g_strdup("no such class is loaded");
    g_autoptr(GPtrArray) overloads = matching_names(trace, method);
    if (overloads->len) {
        g_autofree char *list = list_names(overloads, CHOICES_SHOWN);
        return g_strdup_printf("did you mean %s?", list);
    }
    const GPtrArray *rows = method_trace_rows(trace);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < rows->len; i++)
        g_ptr_array_add(names, without_parameters(((struct method_row *)rows->pdata[i])->name));
    g_autoptr(Pattern) typed = pattern_new(method);
    return suggest_names(typed, names)
               ?: g_strdup("its class declares no such method; name the class that does");
}

/* A whole name comes first, since it may also be the short form of one in a longer package. */
static char *choose_method(pid_t pid, const char *pattern, GError **error) {
    g_autoptr(MethodTrace) trace = start(pid, METHODS_LIST, pattern, error);
    if (!trace)
        return NULL;
    const GPtrArray *rows = method_trace_rows(trace);
    for (unsigned i = 0; i < rows->len; i++) {
        const struct method_row *row = rows->pdata[i];
        if (rows->len == 1 || strcmp(row->name, pattern) == 0 ||
            strcmp(row->full_name, pattern) == 0)
            return g_strdup(row->full_name);
    }
    g_autoptr(GPtrArray) names = matching_names(trace, pattern);
    g_autofree char *advice =
        names->len ? list_names(names, CHOICES_SHOWN) : advise_on_method_miss(pid, pattern);
    if (names->len)
        fail_with(error, ERROR_MALFORMED, "'%s' matches several methods; name one of them: %s",
                  pattern, advice);
    else
        fail_with(error, ERROR_MALFORMED, "JVM %d has no method '%s'; %s", pid, pattern, advice);
    return NULL;
}

char *add_attach_points(pid_t pid, const char *pattern, GError **error) {
    g_autofree char *name = choose_method(pid, pattern, error);
    g_autoptr(MethodTrace) trace = name ? start(pid, METHODS_PROBE, name, error) : NULL;
    if (!trace)
        return NULL;
    const GPtrArray *rows = method_trace_rows(trace);
    const char *refusal = method_trace_problem(trace) ?: "its class was unloaded";
    for (unsigned i = 0; i < rows->len; i++) {
        const struct method_row *row = rows->pdata[i];
        if (strcmp(row->full_name, name) == 0)
            refusal = row->refusal;
    }
    if (!refusal)
        return g_steal_pointer(&name);
    fail_with(error, ERROR_UNSUPPORTED, "cannot probe %s: %s", name, refusal);
    return NULL;
}
