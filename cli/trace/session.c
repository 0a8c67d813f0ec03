#include "cli/trace/session.h"

#include <string.h>

#include "base/error.h"
#include "base/notice.h"
#include "cli/trace/java_methods.h"
#include "cli/trace/uprobes.h"

static bool prepare_jvm(struct trace_session *session, bool is_jvm, GError **error) {
    const struct session_options *options = session->options;
    if (is_jvm && !session->lease)
        session->lease = jvm_lease_take(options->pid);
    if (!options->probes && (!is_jvm || jvm_is_publishing(options->pid)))
        return true;
    return attach_for_trace(options->pid, options->probes, error);
}

/* Where classes cannot be rewritten, the agent may still name their code: a JVM that forbids
 * attaching may have had it from the start. */
static bool start_methods(struct trace_session *session, GError **error) {
    const struct session_options *options = session->options;
    GPtrArray *patterns = session->method_patterns;
    struct method_trace_options wanted = {options->latency || options->slow_ns ? METHODS_TIME
                                                                               : METHODS_COUNT,
                                          (char **)patterns->pdata, options->slow_ns};
    g_autoptr(GError) cause = NULL;
    session->methods = method_trace_start(options->pid, &wanted, &cause);
    if (!session->methods && (wanted.mode == METHODS_TIME || cause->code == ERROR_LIMIT ||
                              !prepare_jvm(session, true, NULL))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!session->methods) {
        notice("%s; so only compiled methods are counted", cause->message);
        while (patterns->len)
            g_ptr_array_add(session->code_patterns, g_ptr_array_steal_index(patterns, 0));
    }
    for (unsigned i = 0; i < patterns->len; i++)
        g_ptr_array_add(session->advice,
                        has_matched_method(session->methods, patterns->pdata[i])
                            ? NULL
                            : advise_on_method_miss(options->pid, patterns->pdata[i]));
    return true;
}

bool trace_session_start(struct trace_session *session, const struct session_options *options,
                         GError **error) {
    GPtrArray *code = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    GPtrArray *methods = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    *session = (struct trace_session){options, code, methods,
                                      .advice = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GArray) mappings = process_mappings(options->pid, error);
    if (!mappings)
        return false;
    bool is_jvm = process_is_jvm(options->pid);
    for (char **pattern = options->patterns; *pattern; pattern++)
        g_ptr_array_add(is_jvm && names_java_method(*pattern) ? methods : code, *pattern);
    if (options->slow_ns && !methods->len)
        return fail_with(error, ERROR_UNSUPPORTED,
                         "--slower-than needs a JVM, and a method such as 'Cart.add'");
    if (options->latency && code->len && return_probes_may_kill(options->pid))
        return fail_with(error, ERROR_UNSUPPORTED,
                         "--latency could kill process %d, which has a seccomp filter; that needs "
                         "Linux 6.12.14, 6.13.3 or later",
                         options->pid);
    if ((code->len && !prepare_jvm(session, is_jvm, error)) ||
        (methods->len && !start_methods(session, error)))
        return false;
    if (!code->len)
        return true;
    struct trace_options wanted = {options->pid, (char **)code->pdata, options->latency, is_jvm};
    session->code = tracer_start(&wanted, error);
    return session->code;
}

bool trace_session_stop(struct trace_session *session, GError **error) {
    if (session->code)
        tracer_stop(session->code);
    return !session->methods || method_trace_stop(session->methods, error);
}

void trace_session_clear(struct trace_session *session) {
    g_clear_pointer(&session->code, tracer_free);
    g_clear_pointer(&session->methods, method_trace_free);
    g_autoptr(GError) error = NULL;
    if (session->lease && jvm_lease_end(session->lease, &error) == LEASE_FAILED)
        notice("%s", error->message);
    g_ptr_array_unref(session->advice);
    g_ptr_array_unref(session->method_patterns);
    g_ptr_array_unref(session->code_patterns);
}

static int highest_first(gconstpointer a, gconstpointer b) {
    const struct trace_row *first = a, *second = b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return (!first->methods - !second->methods) ?: strcmp(first->symbol, second->symbol);
}

GArray *trace_session_rows(const struct trace_session *session) {
    GArray *rows = session->code ? tracer_rows(session->code)
                                 : g_array_new(FALSE, FALSE, sizeof(struct trace_row));
    if (session->methods)
        add_method_rows(session->methods, session->options->latency || session->options->slow_ns,
                        rows);
    g_array_sort(rows, highest_first);
    return rows;
}

void trace_session_report_misses(const struct trace_session *session, const char *message) {
    for (unsigned i = 0; i < session->advice->len; i++) {
        const char *pattern = session->method_patterns->pdata[i],
                   *advice = session->advice->pdata[i];
        if (advice && !has_matched_method(session->methods, pattern))
            notice("%s '%s'; %s", message, pattern, advice);
    }
    if (session->code)
        tracer_report_misses(session->code, message);
}
