#include "cli/report.h"

#include <inttypes.h>

#include "profile/error.h"
#include "profile/report/numbers.h"
#include "profile/report/report.h"

struct report_options report_options;

enum exit_status prepare_report(void) {
    if (!report_options.output)
        return fail_usage("say where the report goes, as in -o profile.html");
    g_autoptr(GError) error = NULL;
    if (!report_check_path(report_options.output, &error))
        return error->code == PROFILE_ERROR_UNSUPPORTED ? fail_usage("%s", error->message)
                                                        : fail("%s", error->message);
    return STATUS_OK;
}

static void print_summary(const struct profile *profile) {
    const struct profile_totals *totals = profile_totals(profile);
    notice("wrote %s: %s, %" PRIu64 " lost, %s unnamed (%.1f%%), %s ambiguous (%.1f%%)",
           report_options.output, weight_with_unit(totals->samples, WEIGHT_SAMPLES).text,
           profile_get_info(profile)->lost_samples, plain_number(totals->unnamed).text,
           percent_of(totals->unnamed, totals->samples), plain_number(totals->ambiguous).text,
           percent_of(totals->ambiguous, totals->samples));
    const GPtrArray *notes = profile_notes(profile);
    for (guint i = 0; i < notes->len; i++)
        notice("%s", (const char *)notes->pdata[i]);
}

enum exit_status finish_report(struct profile *profile) {
    struct profile_info *info = profile_info(profile);
    info->kinds_marked |= report_options.mark_kinds;
    if (report_options.title) {
        g_free(info->title);
        info->title = g_strdup(report_options.title);
    }
    g_autoptr(GError) error = NULL;
    if (!report_write(profile, NULL, report_options.output, &error))
        return fail("%s", error->message);
    print_summary(profile);
    return STATUS_OK;
}
