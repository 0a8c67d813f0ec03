#include "cli/window_options.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/report.h"
#include "perfmap/base/byte_size.h"
#include "profile/report/report.h"

#define SECONDS_PER_DAY 86400
#define DEFAULT_AGE_NS (NS_PER_SECOND * SECONDS_PER_DAY * 3)
#define DEFAULT_BYTES (1 << 30)
#define SHORTEST_WINDOW_SECONDS 0.01

struct window_options window_options;

static bool parse_age(const char *text, uint64_t *age_ns) {
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", SECONDS_PER_DAY}};
    g_autofree char *number = g_strdup(text);
    double count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (cut_suffix(number, units[i].suffix)) {
            bool is_valid = parse_seconds(number, &count);
            *age_ns =
                is_valid ? (uint64_t)MIN(count * units[i].seconds * NS_PER_SECOND, 0x1p63) : 0;
            return *age_ns > 0;
        }
    }
    return false;
}

/* Limits need a unit: "--keep 7" or "--max-size 500" would remove nearly all windows. */
gboolean store_window_option(const char *option, const char *value, G_GNUC_UNUSED gpointer unused,
                             GError **error) {
    if (strcmp(option, "--keep") == 0)
        return parse_age(value, &window_options.limits.age_ns) ||
               fail_with(error, ERROR_MALFORMED,
                         "--keep takes an age such as 90s, 30m, 12h or 7d, not '%s'", value);
    if (strcmp(option, "--max-size") == 0)
        return (parse_byte_size(value, &window_options.limits.bytes) &&
                g_ascii_isalpha(value[strlen(value) - 1])) ||
               fail_with(error, ERROR_MALFORMED,
                         "--max-size takes a size such as 200M or 5G, not '%s'", value);
    double seconds;
    if (!parse_seconds(value, &seconds) || seconds < SHORTEST_WINDOW_SECONDS ||
        seconds > SECONDS_PER_DAY)
        return fail_with(error, ERROR_MALFORMED, "--every takes seconds from %g to %d, not '%s'",
                         SHORTEST_WINDOW_SECONDS, SECONDS_PER_DAY, value);
    window_options.every_ns = (uint64_t)(seconds * 1000 + 0.5) * (NS_PER_SECOND / 1000);
    return TRUE;
}

static bool has_view_options(const struct report_options *report) {
    return report->title || report->base || report->selection.period.from.kind ||
           report->selection.period.to.kind || report->selection.threads ||
           report->selection.processes || report->pools || report->mark_kinds ||
           report->source_path || report->naming.tiers || report->naming.lines;
}

enum exit_status prepare_windows(void) {
    struct store_limits *limits = &window_options.limits;
    if (push_options_lack_url(&window_options.push))
        return fail_usage("the options for pushing need --push URL");
    if (!window_options.every_ns)
        return limits->age_ns || limits->bytes || window_options.metrics || window_options.push.url
                   ? fail_usage("--keep, --max-size, --metrics and --push need --every")
                   : STATUS_OK;
    char **outputs = report_options.outputs;
    if (!outputs || outputs[1] || is_report_path(*outputs))
        return fail_usage("--every needs one -o FOLDER; 'stubscope flame FOLDER' makes reports");
    if (has_view_options(&report_options))
        return fail_usage("windows hold every sample; give the options of a report to 'stubscope "
                          "flame FOLDER'");
    window_options.folder = *outputs;
    limits->age_ns = limits->age_ns ?: DEFAULT_AGE_NS;
    limits->bytes = limits->bytes ?: DEFAULT_BYTES;
    return STATUS_OK;
}
