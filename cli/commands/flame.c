#include <string.h>

#include "cli/input.h"
#include "cli/report.h"

static const GOptionEntry options[] = {
    OPTIONS_REPORT,
    {"event", 'e', 0, G_OPTION_ARG_STRING, &report_options.event,
     "Which of perf's events, pprof's sample types or bpftrace's maps to show", "NAME"},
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
    g_autoptr(Profile) profile = read_profile(input, report_options.event, &error);
    return profile ? finish_report(profile) : fail("%s", error->message);
}

const struct command command_flame = {
    .name = "flame",
    .operands = "INPUT",
    .summary = "Make a report from perf.data, pprof, folded stacks, or perf, bpftrace or bcc text",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
