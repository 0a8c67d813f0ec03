#include "cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/input.h"
#include "profile/report/numbers.h"
#include "profile/report/report.h"
#include "profile/report/writers.h"
#include "profile/windows/merge.h"

struct report_options report_options;

static struct profile *base;

gboolean store_range_option(const char *option, const char *value, G_GNUC_UNUSED gpointer unused,
                            GError **error) {
    struct period *period = &report_options.selection.period;
    if (!parse_moment(value, strcmp(option, "--to") == 0 ? &period->to : &period->from))
        return fail_with(error, ERROR_MALFORMED,
                         "%s takes seconds from the profile's start, or a time such as 14:05 or "
                         "2027-01-31T14:05:30, not '%s'",
                         option, value);
    return period->to.kind != MOMENT_ELAPSED || period->from.kind > MOMENT_ELAPSED ||
           period->to.ns > period->from.ns ||
           fail_with(error, ERROR_MALFORMED, "--to must be later than --from, and than 0");
}

/* A page or a picture of a long range is as good with a share of its samples. */
static guint window_budget(void) {
    for (char **path = report_options.outputs; path && *path; path++)
        if (!is_drawn_report(*path))
            return 0;
    return PAGE_SAMPLES;
}

/* Reading a folder applies the period, which is then cleared. */
static struct profile *read_period(const char *path, struct selection *selection, GError **error) {
    if (!is_folder_of_windows(path))
        return read_profile(path, report_options.event, error);
    struct profile *profile = merge_windows(path, selection, window_budget(), error);
    selection->period = (struct period){0};
    return profile;
}

struct profile *read_input(const char *path, GError **error) {
    if (report_options.event && is_folder_of_windows(path)) {
        fail_with(error, ERROR_UNSUPPORTED,
                  "the windows in %s have one event, so leave out --event", path);
        return NULL;
    }
    return read_period(path, &report_options.selection, error);
}

/* It is a path, or another range of the input. Times of day are about a folder's windows, and not
 * about a file that they are compared with. */
static bool read_base(const char *input, GError **error) {
    struct selection selection = report_options.selection;
    const char *path = report_options.base;
    struct period other = {.day = selection.period.from};
    if (input && strcmp(input, "-") != 0 && access(path, F_OK) != 0 && parse_period(path, &other)) {
        path = input;
        selection.period = other;
    } else if (input && is_folder_of_windows(input) && !is_folder_of_windows(path)) {
        selection.period = (struct period){0};
    }
    base = read_period(path, &selection, error);
    return base && select_samples(base, &selection, "the base", error);
}

/* The first of profile.html, profile-2.html and so on that is free, for g_free. */
static char *default_output(void) {
    char *path = g_strdup("profile.html");
    struct stat status;
    for (unsigned number = 2; lstat(path, &status) == 0; number++) {
        g_free(path);
        path = g_strdup_printf("profile-%u.html", number);
    }
    return path;
}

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
    g_autofree char *fallback = default_output();
    for (char **path = report_options.outputs ?: (char *[]){fallback, NULL}; *path; path++) {
        if (g_strv_contains((const char **)path + 1, *path))
            return fail_usage("-o %s is given twice", *path);
        enum exit_status status = check_output(*path, input);
        if (status != STATUS_OK)
            return status;
    }
    for (char **path = report_options.source_path; path && *path; path++) {
        const char *equals = strchr(*path, '=');
        if (!g_file_test(*path, G_FILE_TEST_IS_DIR) &&
            !(equals && g_file_test(equals + 1, G_FILE_TEST_IS_DIR)))
            return fail_usage("--source-path %s names no folder", *path);
    }
    g_autoptr(GError) error = NULL;
    return !report_options.base || read_base(input, &error) ? STATUS_OK
                                                            : fail("%s", error->message);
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

static void append_share(GString *line, const struct profile *profile, const char *what,
                         double samples, double weight) {
    const struct profile_totals *totals = &profile->totals;
    bool wall = profile->info.wall;
    g_string_append_printf(line, ", %s %s (%.1f%%%s)", plain_number(samples).text, what,
                           wall ? percent_of(weight, totals->weight)
                                : percent_of(samples, totals->samples),
                           wall ? " of the time" : "");
}

static void print_summary(const struct profile *profile, const char *written) {
    const struct profile_totals *totals = &profile->totals;
    g_autoptr(GString) shares = g_string_new(NULL);
    append_share(shares, profile, "unnamed", totals->unnamed, totals->unnamed_weight);
    append_share(shares, profile, "ambiguous", totals->ambiguous, totals->ambiguous_weight);
    if (profile->info.stacks_unwound)
        append_share(shares, profile, "whole", totals->samples - totals->incomplete,
                     totals->weight - totals->incomplete_weight);
    else if (totals->incomplete > 0)
        append_share(shares, profile, "incomplete", totals->incomplete, totals->incomplete_weight);
    notice("wrote %s: %s, %" PRIu64 " lost%s", written,
           weight_with_unit(totals->samples, WEIGHT_SAMPLES).text, profile->info.lost_samples,
           shares->str);
    const GPtrArray *notes = profile->notes;
    for (guint i = 0; i < notes->len; i++)
        notice("%s", (const char *)notes->pdata[i]);
}

/* What the options change in a profile, and in its base alike. The writers know none of them. */
static void apply_view(struct profile *profile) {
    profile->info.kinds_marked |= report_options.mark_kinds;
    profile->info.source_path = report_options.source_path;
    if (report_options.no_code)
        profile_drop_code(profile);
    if (report_options.pools)
        group_pools(profile);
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

/* An empty file holds the name meanwhile, against another recorder in the same folder. */
static bool write_default_output(const struct profile *profile, GString *written) {
    g_autofree char *path = NULL;
    int fd;
    do {
        g_free(path);
        path = default_output();
    } while ((fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0 &&
             errno == EEXIST);
    bool is_written = write_output(profile, path, written);
    if (fd >= 0 && !is_written)
        unlink(path);
    if (fd >= 0)
        close(fd);
    /* A recorded command's standard output is its own. */
    write_top_ten(report_options.irreplaceable ? stderr : stdout, profile, base);
    fflush(stdout);
    return is_written;
}

enum exit_status finish_report(struct profile *profile) {
    g_autoptr(GError) error = NULL;
    if (!select_samples(profile, &report_options.selection, "the profile", &error)) {
        if (!report_options.irreplaceable)
            return fail("%s", error->message);
        profile_note(profile, "%s; so that it is not lost, all of it is reported", error->message);
    }
    g_autoptr(GError) base_error = NULL;
    if (!base && profile->base) {
        if (select_samples(profile->base, &report_options.selection, "its base", &base_error))
            base = profile->base;
        else
            profile_note(profile, "the input is a comparison, and this is not: %s",
                         base_error->message);
    }
    if (report_options.title) {
        g_free(profile->info.title);
        profile->info.title = g_strdup(report_options.title);
    }
    name_functions(profile, base, report_options.naming);
    apply_view(profile);
    if (base) {
        apply_view(base);
        note_base(profile);
    }
    g_autoptr(GString) written = g_string_new(NULL);
    bool all_written = report_options.outputs || write_default_output(profile, written);
    for (char **path = report_options.outputs; path && *path; path++)
        all_written &= write_output(profile, *path, written);
    if (written->len)
        print_summary(profile, written->str);
    return all_written && !error ? STATUS_OK : STATUS_FAILED;
}
