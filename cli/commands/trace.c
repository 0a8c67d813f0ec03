#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/trace/display.h"
#include "cli/trace/tracer.h"
#include "cli/trace/uprobes.h"
#include "jvmti/attach/lease.h"
#include "profile/record/stop_signals.h"
#include "profile/runtimes/names.h"

#define FOLLOW_INTERVAL_MS 5
#define LIVE_INTERVAL_NS 500000000

static struct {
    gboolean latency;
    gboolean probes;
} given;

static const GOptionEntry options[] = {
    OPTION_PID("The process to trace"),
    OPTION_DURATION("Stop after this long, and not only at Ctrl-C"),
    {"latency", 0, 0, G_OPTION_ARG_NONE, &given.latency,
     "Add histograms for the symbols that are safe for a return probe", NULL},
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

static bool prepare_jvm(struct trace_options *wanted, struct jvm_lease **lease, GError **error) {
    g_autoptr(GArray) mappings = process_mappings(wanted->pid, error);
    if (!mappings)
        return false;
    for (unsigned i = 0; i < mappings->len; i++)
        wanted->hotspot |= is_jvm_library(g_array_index(mappings, struct process_mapping, i).path);
    if (wanted->hotspot)
        *lease = jvm_lease_take(wanted->pid);
    if (!given.probes && (!wanted->hotspot || jvm_is_publishing(wanted->pid)))
        return true;
    return attach_for_trace(wanted->pid, given.probes, error);
}

static void release_jvm(struct jvm_lease **lease) {
    g_autoptr(GError) error = NULL;
    if (*lease && jvm_lease_end(*lease, &error) == LEASE_FAILED)
        notice("%s", error->message);
}

struct totals {
    unsigned matched, counted, by_breakpoint, timed;
    const char *reason;
};

static struct totals sum_rows(const GArray *rows) {
    struct totals totals = {.matched = rows->len};
    for (unsigned i = 0; i < rows->len; i++) {
        const struct trace_row *row = &g_array_index(rows, struct trace_row, i);
        totals.counted += row->methods != 0;
        totals.by_breakpoint += (row->methods & BY_BREAKPOINT) != 0;
        totals.timed += row->timed;
        totals.reason = totals.reason ?: row->reason;
    }
    return totals;
}

static void explain_breakpoints(void) {
    notice("code that takes no uprobe is counted by hardware breakpoints: %d at a time, and each "
           "hit stops the thread for up to 25 microseconds",
           BREAKPOINTS_MAX);
}

static bool announce(const struct tracer *tracer, const struct trace_options *wanted) {
    g_autoptr(GArray) rows = tracer_rows(tracer);
    struct totals totals = sum_rows(rows);
    if (totals.by_breakpoint)
        explain_breakpoints();
    if (given.latency && totals.timed < totals.matched)
        notice("%u of the %u symbols get no histogram, which needs a uprobe and a symbol that is "
               "declared safe for a return probe",
               totals.matched - totals.timed, totals.matched);
    if (!totals.counted && totals.reason)
        notice("cannot count %s yet: %s", g_array_index(rows, struct trace_row, 0).symbol,
               totals.reason);
    tracer_report_misses(tracer, "so far no symbol matches");
    notice("tracing %u symbol%s of process %d, and those that come later; Ctrl-C ends it",
           totals.counted, totals.counted == 1 ? "" : "s", wanted->pid);
    return totals.by_breakpoint;
}

static bool follow(struct tracer *tracer, struct pollfd endings[ENDINGS], GError **error) {
    bool live = isatty(STDOUT_FILENO) && !common_options.json;
    double duration_ns = common_options.duration_seconds * NS_PER_SECOND;
    uint64_t start = clock_now_ns(), shown = 0;
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        ended = poll(endings, ENDINGS, FOLLOW_INTERVAL_MS) > 0;
        uint64_t now = clock_now_ns();
        ended |= duration_ns > 0 && (double)(now - start) >= duration_ns;
        ok = tracer_follow(tracer, ended, error);
        if (live && now - shown > LIVE_INTERVAL_NS) {
            g_autoptr(GArray) rows = tracer_rows(tracer);
            show_live_rows(rows);
            shown = now;
        }
    }
    if (live)
        show_live_rows(NULL);
    return ok;
}

static enum exit_status run(G_GNUC_UNUSED int count, char **patterns) {
    if (!common_options.pid)
        return fail_usage("trace needs -p PID");
    struct trace_options wanted = {common_options.pid, patterns, .latency = given.latency};
    g_autoptr(GError) error = NULL;
    struct pollfd endings[ENDINGS] = {
        [END_OF_PROCESS] = {process_open_pidfd(wanted.pid, &error), .events = POLLIN}};
    if (error)
        return fail("%s", error->message);
    if (given.latency && return_probes_may_kill(wanted.pid))
        return fail("--latency could kill process %d, which has a seccomp filter; that needs Linux "
                    "6.12.14, 6.13.3 or later",
                    wanted.pid);
    __attribute__((cleanup(release_jvm))) struct jvm_lease *lease = NULL;
    if (!prepare_jvm(&wanted, &lease, &error))
        return fail("%s", error->message);
    raise_descriptor_limit(); /* a BPF link takes one, and a breakpoint one for each thread */
    endings[END_BY_SIGNAL] = (struct pollfd){stop_signals_open(false, NULL), .events = POLLIN};
    g_autoptr(Tracer) tracer = tracer_start(&wanted, &error);
    if (!tracer)
        return fail("%s", error->message);
    bool explained = announce(tracer, &wanted);

    bool ok = follow(tracer, endings, &error);
    tracer_stop(tracer);
    g_autoptr(GArray) rows = tracer_rows(tracer);
    struct totals totals = sum_rows(rows);
    if (common_options.json)
        print_rows_as_json(rows);
    else if (rows->len)
        print_rows(rows);
    fflush(stdout);
    if (totals.by_breakpoint && !explained)
        explain_breakpoints();
    if (!ok)
        return fail("%s", error->message);
    tracer_report_misses(tracer, "nothing matched");
    if (!totals.matched)
        return STATUS_FAILED;
    return totals.counted ? STATUS_OK : fail("nothing was counted: %s", totals.reason);
}

const struct command command_trace = {
    .name = "trace",
    .operands = "PATTERN...",
    .summary = "Count the calls of a process's generated code",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .options = options,
    .run = run,
};
