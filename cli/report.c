#include "cli/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "cli/input.h"
#include "profile/report/numbers.h"
#include "profile/report/report.h"

struct report_options report_options;

static struct profile *base;

static enum exit_status check_output(const char *path, const char *input) {
    if (input && is_same_file(input, path))
        return fail_usage("the report would replace its input, %s", input);
    if (report_options.base && is_same_file(report_options.base, path))
        return fail_usage("the report would replace its base, %s", report_options.base);
    g_autoptr(GError) error = NULL;
    if (report_check_path(path, &error))
        return STATUS_OK;
    return error->code == ERROR_UNSUPPORTED ? fail_usage("%s", error->message)
                                            : fail("%s", error->message);
}

enum exit_status prepare_report(const char *input) {
    if (!report_options.outputs)
        return fail_usage("say where the report goes, as in -o profile.html");
    for (char **path = report_options.outputs; *path; path++) {
        enum exit_status status = check_output(*path, input);
        if (status != STATUS_OK)
            return status;
    }
    if (!report_options.base)
        return STATUS_OK;
    g_autoptr(GError) error = NULL;
    base = read_profile(report_options.base, report_options.event, &error);
    return base ? STATUS_OK : fail("%s", error->message);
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

static void print_summary(const struct profile *profile, const char *written) {
    const struct profile_totals *totals = &profile->totals;
    char stacks[100] = "";
    if (profile->info.stacks_unwound)
        g_snprintf(stacks, sizeof stacks, ", %s whole (%.1f%%)",
                   plain_number(totals->samples - totals->incomplete).text,
                   percent_of(totals->samples - totals->incomplete, totals->samples));
    else if (totals->incomplete > 0)
        g_snprintf(stacks, sizeof stacks, ", %s incomplete (%.1f%%)",
                   plain_number(totals->incomplete).text,
                   percent_of(totals->incomplete, totals->samples));
    notice("wrote %s: %s, %" PRIu64 " lost, %s unnamed (%.1f%%), %s ambiguous (%.1f%%)%s", written,
           weight_with_unit(totals->samples, WEIGHT_SAMPLES).text, profile->info.lost_samples,
           plain_number(totals->unnamed).text, percent_of(totals->unnamed, totals->samples),
           plain_number(totals->ambiguous).text, percent_of(totals->ambiguous, totals->samples),
           stacks);
    const GPtrArray *notes = profile->notes;
    for (guint i = 0; i < notes->len; i++)
        notice("%s", (const char *)notes->pdata[i]);
}

/* What the options change in a profile, and in its base alike. The writers know none of them. */
static void apply_view(struct profile *profile) {
    profile->info.kinds_marked |= report_options.mark_kinds;
}

/* Adds to `written` where the report went. That may be elsewhere even though it fails. */
static bool write_output(const struct profile *profile, const char *path, GString *written) {
    g_autoptr(GError) error = NULL;
    g_autofree char *elsewhere = NULL;
    if (!report_write(profile, base, path, &error)) {
        if (!report_options.irreplaceable) {
            notice("%s", error->message);
            return false;
        }
        path = elsewhere = report_write_elsewhere(profile, base, path);
        if (!elsewhere) {
            notice("%s; the report cannot be saved in a temporary folder or your home either, so "
                   "it is lost",
                   error->message);
            return false;
        }
        notice("%s; the report is saved as %s", error->message, elsewhere);
    }
    g_string_append_printf(written, "%s%s", written->len ? ", " : "",
                           strcmp(path, REPORT_STANDARD_OUTPUT) == 0 ? "folded stacks" : path);
    return !error;
}

enum exit_status finish_report(struct profile *profile) {
    if (report_options.title) {
        g_free(profile->info.title);
        profile->info.title = g_strdup(report_options.title);
    }
    apply_view(profile);
    if (base) {
        apply_view(base);
        note_base(profile);
    }
    name_functions(profile, base, report_options.naming);
    g_autoptr(GString) written = g_string_new(NULL);
    bool all_written = true;
    for (char **path = report_options.outputs; *path; path++)
        all_written &= write_output(profile, *path, written);
    if (written->len)
        print_summary(profile, written->str);
    return all_written ? STATUS_OK : STATUS_FAILED;
}
