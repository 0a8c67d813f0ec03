#include "cli/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "cli/input.h"
#include "profile/report/numbers.h"
#include "profile/report/report.h"

struct report_options report_options;

static struct profile *base;

static enum exit_status read_base(void) {
    if (is_same_file(report_options.base, report_options.output))
        return fail_usage("the report would replace its base, %s", report_options.base);
    g_autoptr(GError) error = NULL;
    base = read_profile(report_options.base, report_options.event, &error);
    return base ? STATUS_OK : fail("%s", error->message);
}

enum exit_status prepare_report(void) {
    if (!report_options.output)
        return fail_usage("say where the report goes, as in -o profile.html");
    g_autoptr(GError) error = NULL;
    if (!report_check_path(report_options.output, &error))
        return error->code == ERROR_UNSUPPORTED ? fail_usage("%s", error->message)
                                                : fail("%s", error->message);
    return report_options.base ? read_base() : STATUS_OK;
}

static void note_base(struct profile *profile) {
    const GPtrArray *notes = base->notes;
    for (guint i = 0; i < notes->len; i++)
        if (!g_ptr_array_find_with_equal_func(profile->notes, notes->pdata[i], g_str_equal, NULL))
            profile_note(profile, "in the base: %s", (const char *)notes->pdata[i]);
    const char *event = profile->info.event, *base_event = base->info.event;
    if (event && base_event && strcmp(event, base_event) != 0)
        profile_note(profile, "this compares %s with a base of %s", event, base_event);
}

static void print_summary(const struct profile *profile, const char *path) {
    const struct profile_totals *totals = &profile->totals;
    bool is_file = strcmp(path, REPORT_STANDARD_OUTPUT) != 0;
    char stacks[100] = "";
    if (profile->info.stacks_unwound)
        g_snprintf(stacks, sizeof stacks, ", %s whole (%.1f%%)",
                   plain_number(totals->samples - totals->incomplete).text,
                   percent_of(totals->samples - totals->incomplete, totals->samples));
    else if (totals->incomplete > 0)
        g_snprintf(stacks, sizeof stacks, ", %s incomplete (%.1f%%)",
                   plain_number(totals->incomplete).text,
                   percent_of(totals->incomplete, totals->samples));
    notice("wrote %s: %s, %" PRIu64 " lost, %s unnamed (%.1f%%), %s ambiguous (%.1f%%)%s",
           is_file ? path : "folded stacks", weight_with_unit(totals->samples, WEIGHT_SAMPLES).text,
           profile->info.lost_samples, plain_number(totals->unnamed).text,
           percent_of(totals->unnamed, totals->samples), plain_number(totals->ambiguous).text,
           percent_of(totals->ambiguous, totals->samples), stacks);
    const GPtrArray *notes = profile->notes;
    for (guint i = 0; i < notes->len; i++)
        notice("%s", (const char *)notes->pdata[i]);
}

enum exit_status finish_report(struct profile *profile) {
    struct profile_info *info = &profile->info;
    info->kinds_marked |= report_options.mark_kinds;
    if (report_options.title) {
        g_free(info->title);
        info->title = g_strdup(report_options.title);
    }
    if (base)
        note_base(profile);
    g_autoptr(GError) error = NULL;
    if (report_write(profile, base, report_options.output, &error)) {
        print_summary(profile, report_options.output);
        return STATUS_OK;
    }
    if (!report_options.irreplaceable)
        return fail("%s", error->message);
    g_autofree char *elsewhere = report_write_elsewhere(profile, base, report_options.output);
    if (!elsewhere)
        return fail("%s; the report cannot be saved in a temporary folder or your home either, so "
                    "it is lost",
                    error->message);
    notice("%s; the report is saved as %s", error->message, elsewhere);
    print_summary(profile, elsewhere);
    return STATUS_FAILED;
}
