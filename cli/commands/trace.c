#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/trace/display.h"
#include "cli/trace/session.h"
#include "profile/record/stop_signals.h"

#define FOLLOW_INTERVAL_MS 5
#define METHODS_INTERVAL_NS 100000000
#define LIVE_INTERVAL_NS 500000000

static struct session_options given;

static gboolean store_threshold(G_GNUC_UNUSED const char *option, const char *value,
                                G_GNUC_UNUSED gpointer unused, GError **error) {
    return parse_duration(value, &given.slow_ns) ||
           fail_with(
               error, ERROR_MALFORMED,
               "--slower-than takes a time above 0 in ns, us, ms or s, such as 10ms, not '%s'",
               value);
}

static const GOptionEntry options[] = {
    OPTION_PID("The process to trace"),
    OPTION_DURATION("Stop after this long, and not only at Ctrl-C"),
    {"latency", 0, 0, G_OPTION_ARG_NONE, &given.latency,
     "Add histograms for Java methods, and for code that is safe for a return probe", NULL},
    {"slower-than", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_threshold,
     "Print the stack of each call of a Java method that takes longer, such as 10ms", "TIME"},
    {"probes", 0, 0, G_OPTION_ARG_NONE, &given.probes,
     "Let a JVM's stubs and bytecodes take uprobes, by moving their pages", NULL},
    OPTION_JSON,
    {0},
};

enum end_cause {
    END_BY_SIGNAL,
    END_OF_PROCESS,
    ENDINGS,
};

struct totals {
    unsigned matched, counted, by_breakpoint, refused, untimed;
    const struct trace_row *first_refused, *first_untimed;
};

static struct totals sum_rows(const GArray *rows) {
    struct totals totals = {.matched = rows->len};
    for (unsigned i = 0; i < rows->len; i++) {
        const struct trace_row *row = &g_array_index(rows, struct trace_row, i);
        totals.counted += row->methods != 0;
        totals.by_breakpoint += (row->methods & BY_BREAKPOINT) != 0;
        if (!row->methods && row->reason && !totals.refused++)
            totals.first_refused = row;
        if (row->methods && !row->timed && !totals.untimed++)
            totals.first_untimed = row;
    }
    return totals;
}

static void explain_breakpoints(void) {
    notice("code that takes no uprobe is counted by hardware breakpoints: %d at a time, and each "
           "hit stops the thread for up to 25 microseconds",
           BREAKPOINTS_MAX);
}

static bool announce(const struct trace_session *session) {
    g_autoptr(GArray) rows = trace_session_rows(session);
    struct totals totals = sum_rows(rows);
    if (totals.by_breakpoint)
        explain_breakpoints();
    if (given.latency && totals.untimed)
        notice("%u of the %u symbols get no histogram, such as %s; that needs a uprobe, and code "
               "that is known to be safe for a return probe",
               totals.untimed, totals.counted, totals.first_untimed->symbol);
    if (totals.refused)
        notice("cannot count %s: %s", totals.first_refused->symbol, totals.first_refused->reason);
    if (totals.refused > 1)
        notice("nor %u more, whose rows give the reasons", totals.refused - 1);
    trace_session_report_misses(session, "so far no symbol matches");
    notice("tracing %u symbol%s of process %d, and those that come later; Ctrl-C ends it",
           totals.counted, totals.counted == 1 ? "" : "s", given.pid);
    return totals.by_breakpoint;
}

static void print_slow_calls(struct method_trace *methods, GHashTable *stacks) {
    GPtrArray *calls = method_trace_slow_calls(methods);
    if (calls->len && !common_options.json)
        show_live_rows(NULL);
    for (unsigned i = 0; i < calls->len; i++) {
        if (common_options.json)
            print_slow_call_as_json(calls->pdata[i]);
        else
            print_slow_call(calls->pdata[i], stacks);
    }
    g_ptr_array_set_size(calls, 0);
    fflush(stdout);
}

static bool follow(struct trace_session *session, struct pollfd endings[ENDINGS], GError **error) {
    bool live = isatty(STDOUT_FILENO) && !common_options.json;
    double duration_ns = common_options.duration_seconds * NS_PER_SECOND;
    uint64_t start = clock_now_ns(), shown = 0, updated = 0;
    g_autoptr(GHashTable) stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        ended = poll(endings, ENDINGS, FOLLOW_INTERVAL_MS) > 0;
        uint64_t now = clock_now_ns();
        ended |= duration_ns > 0 && (double)(now - start) >= duration_ns;
        if (session->methods && !ended && now - updated > METHODS_INTERVAL_NS) {
            ended = !method_trace_update(session->methods);
            if (ended && !jvm_is_ending(given.pid))
                notice("the agent was detached, which ends the trace");
            print_slow_calls(session->methods, stacks);
            updated = now;
        }
        ok = !session->code || tracer_follow(session->code, ended, error);
        if (live && now - shown > LIVE_INTERVAL_NS) {
            g_autoptr(GArray) rows = trace_session_rows(session);
            show_live_rows(rows);
            shown = now;
        }
    }
    if (live)
        show_live_rows(NULL);
    ok &= trace_session_stop(session, ok ? error : NULL);
    if (session->methods)
        print_slow_calls(session->methods, stacks);
    return ok;
}

static void report_method_problems(const struct method_trace *methods) {
    if (method_trace_problem(methods))
        notice("%s", method_trace_problem(methods));
    if (method_trace_slow_calls_missed(methods))
        notice("%" PRIu64 " more slow calls came too fast to be shown; raise --slower-than",
               method_trace_slow_calls_missed(methods));
}

static enum exit_status run(G_GNUC_UNUSED int count, char **patterns) {
    if (!common_options.pid)
        return fail_usage("trace needs -p PID");
    given.pid = common_options.pid;
    given.patterns = patterns;
    g_autoptr(GError) error = NULL;
    struct pollfd endings[ENDINGS] = {
        [END_OF_PROCESS] = {process_open_pidfd(given.pid, &error), .events = POLLIN}};
    if (error)
        return fail("%s", error->message);
    raise_descriptor_limit(); /* a BPF link takes one, and a breakpoint one for each thread */
    endings[END_BY_SIGNAL] = (struct pollfd){stop_signals_open(false, NULL), .events = POLLIN};
    __attribute__((cleanup(trace_session_clear))) struct trace_session session = {0};
    if (!trace_session_start(&session, &given, &error))
        return fail("%s", error->message);
    bool explained = announce(&session);

    bool ok = follow(&session, endings, &error);
    g_autoptr(GArray) rows = trace_session_rows(&session);
    struct totals totals = sum_rows(rows);
    if (common_options.json)
        print_rows_as_json(rows);
    else if (rows->len)
        print_rows(rows);
    fflush(stdout);
    if (totals.by_breakpoint && !explained)
        explain_breakpoints();
    if (session.methods)
        report_method_problems(session.methods);
    if (!ok)
        return fail("%s", error->message);
    trace_session_report_misses(&session, "nothing matched");
    if (!totals.counted && totals.refused)
        return fail("nothing was counted: %s", totals.first_refused->reason);
    return totals.counted ? STATUS_OK : STATUS_FAILED;
}

const struct command command_trace = {
    .name = "trace",
    .operands = "PATTERN...",
    .summary = "Count the calls of Java methods, or of a process's generated code",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .options = options,
    .run = run,
};
