#include <string.h>

#include "cli/input.h"
#include "cli/report.h"

static const GOptionEntry options[] = {
    OPTIONS_REPORT,
    {"event", 'e', 0, G_OPTION_ARG_STRING, &report_options.event,
     "Which of perf's events, pprof's sample types or bpftrace's maps to show", "NAME"},
    {"unit", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report_options.selection.units,
     "Only these systemd units: a name with * and ?. May repeat", "UNIT"},
    {"container", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report_options.selection.containers,
     "Only these containers: an id, or a name with * and ?. May repeat", "CONTAINER"},
    {0},
};

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    const char *input = operands[0];
    if (strcmp(input, "-") == 0 && g_strcmp0(report_options.base, "-") == 0)
        return fail_usage("standard input cannot be both the profile and its base");
    enum exit_status status = prepare_report(input);
    if (status != STATUS_OK)
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = read_input(input, &error);
    return profile ? finish_report(profile) : fail("%s", error->message);
}

const struct command command_flame = {
    .name = "flame",
    .operands = "INPUT",
    .summary = "Make a report from windows, perf.data, pprof, folded stacks or a tracer's text",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
