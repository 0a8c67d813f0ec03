#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/out_of_memory.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/targets.h"
#include "cli/window_options.h"
#include "profile/record/recorder.h"
#include "profile/record/runner.h"
#include "profile/runtimes/runtime.h"

/* Not 1,000, so that sampling does not fall in step with the program's own timers. */
#define DEFAULT_FREQUENCY 999
#define WINDOWS_FREQUENCY 19
#define PROGRESS_INTERVAL_SECONDS 0.5

static struct recorder_options recording;
static gboolean wall, leave_runtimes_alone;

static gboolean store_frequency(const char *option, const char *value, G_GNUC_UNUSED gpointer data,
                                GError **error) {
    guint64 frequency;
    if (!g_ascii_string_to_unsigned(value, 10, 1, G_MAXINT, &frequency, NULL))
        return fail_with(error, ERROR_MALFORMED,
                         "%s takes a whole number of samples a second, not '%s'", option, value);
    recording.frequency = (unsigned)frequency;
    return TRUE;
}

static gboolean store_published(G_GNUC_UNUSED const char *option, const char *value,
                                G_GNUC_UNUSED gpointer data, GError **error) {
    const struct runtime *runtime = runtime_by_name(value, error);
    if (!runtime)
        return FALSE;
    guint count = recording.published ? g_strv_length(recording.published) : 0;
    recording.published = g_renew(char *, recording.published, count + 2);
    recording.published[count] = g_strdup(runtime->name);
    recording.published[count + 1] = NULL;
    return TRUE;
}

/* Replaces the line of progress; "" removes it. */
static void show_line(const char *text) {
    static int width;
    if (!in_terminal_foreground(STDERR_FILENO) || (!*text && width == 0))
        return;
    fprintf(stderr, "\r%-*s%s", width, text, *text ? "" : "\r");
    width = (int)strlen(text);
}

static void show_progress(enum recording_stage stage, double seconds, uint64_t samples) {
    static double last_shown;
    if (stage != STAGE_NAMING && seconds - last_shown < PROGRESS_INTERVAL_SECONDS)
        return;
    last_shown = seconds;
    char line[100];
    if (stage == STAGE_SAMPLING)
        g_snprintf(line, sizeof line, "recording: %.0f s, %" PRIu64 " samples (Ctrl-C ends it) ",
                   seconds, samples);
    else
        g_snprintf(line, sizeof line, "naming %" PRIu64 " samples ", samples);
    show_line(line);
}

static void show_waiting(void) {
    if (in_terminal_foreground(STDERR_FILENO))
        notice("waiting up to %d seconds for the command and its descendants to end (Ctrl-C kills "
               "them)",
               GRACE_SECONDS);
}

static enum exit_status run(int count, char **operands) {
    enum exit_status status = check_targets(count > 0, wall, recording.published);
    if (status != STATUS_OK)
        return status;
    if (recording.published && leave_runtimes_alone)
        return fail_usage("give either --publish or --no-publish");
    status = prepare_windows();
    recording.windows = window_options.every_ns ? &window_options : NULL;
    if (status == STATUS_OK && !recording.windows)
        status = prepare_report(NULL);
    if (status != STATUS_OK)
        return status;

    recording.command = count > 0 ? operands : NULL;
    recording.targets = chosen_targets;
    recording.duration_seconds = common_options.duration_seconds;
    recording.frequency = recording.frequency
                              ?: recording.windows ? WINDOWS_FREQUENCY
                                                   : DEFAULT_FREQUENCY;
    recording.wall = wall;
    recording.leave_runtimes_alone = leave_runtimes_alone;
    /* A command may be showing a prompt, which a progress line would cover. */
    recording.progress = recording.command || recording.windows ? NULL : show_progress;
    recording.waiting = show_waiting;
    on_out_of_memory(abandon_recording);
    g_autoptr(Profile) profile = recording.windows ? NULL : profile_new();
    g_autoptr(GError) error = NULL;
    int command_status;
    bool recorded = record_profile(&recording, profile, &command_status, &error);
    show_line("");
    if (!recorded)
        return fail("%s", error->message);
    if (recording.windows)
        return (enum exit_status)command_status;
    /* A pipe's reader may have ended with the same Ctrl-C as the command. */
    signal(SIGPIPE, SIG_IGN);
    report_options.irreplaceable = true;
    status = finish_report(profile);
    return status == STATUS_OK ? (enum exit_status)command_status : status;
}

const struct command command_record = {
    .name = "record",
    .operands = "(-p PID | --cgroup PATH | --unit NAME | --all | -- COMMAND...)",
    .summary = "Sample a command or what already runs, and write a report",
    .max_operands = ANY_NUMBER,
    .operands_end_options = true,
    .options =
        (const GOptionEntry[]){
            OPTIONS_TARGETS,
            {"frequency", 'F', 0, G_OPTION_ARG_CALLBACK, (gpointer)store_frequency,
             "Samples a second of processor time (" G_STRINGIFY(DEFAULT_FREQUENCY) ")", "HZ"},
            {"wall", 0, 0, G_OPTION_ARG_NONE, &wall,
             "Count waiting too, so that weights are elapsed time", NULL},
            OPTION_DURATION("Stop after this long, and end the command"),
            {"publish", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_published,
             "Turn on a runtime's switch that can change how it behaves", "RUNTIME"},
            {"no-publish", 0, 0, G_OPTION_ARG_NONE, &leave_runtimes_alone,
             "Do not make runtimes publish their code", NULL},
            OPTIONS_WINDOWS,
            OPTIONS_PUSH(window_options.push),
            OPTIONS_REPORT,
            G_OPTION_ENTRY_NULL,
        },
    .run = run,
};
