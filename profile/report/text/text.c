/* Tables for a terminal. A name comes last in its row, so that none is cut. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "profile/model/noise.h"
#include "profile/model/thread_role.h"
#include "profile/report/numbers.h"
#include "profile/report/text/functions.h"
#include "profile/report/text/places.h"
#include "profile/report/writers.h"

enum {
    FUNCTIONS_SHOWN = 40,
    ROWS_SHOWN = 20,
    TOP_TEN = 10,
};

static void print_roles(FILE *out, const struct profile *profile) {
    g_autofree enum thread_role *roles = roles_of_stacks(profile);
    double by_role[THREAD_ROLES] = {0}, waiting = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        *(sample->is_waiting ? &waiting : &by_role[roles[sample->stack]]) += sample->weight;
    }
    const char *separator = ": ";
    for (enum thread_role role = 0; role < THREAD_ROLES; role++) {
        if (by_role[role] > 0 && by_role[role] < profile->totals.weight) {
            fprintf(out, "%s%s %.1f%%", separator, thread_role_name(role),
                    percent_of(by_role[role], profile->totals.weight));
            separator = ", ";
        }
    }
    if (waiting > 0)
        fprintf(out, "%swaiting %.1f%%", separator, percent_of(waiting, profile->totals.weight));
}

static void print_totals(FILE *out, const char *prefix, const struct profile *profile) {
    const struct profile_info *info = &profile->info;
    g_autofree char *event = printable(info->event ?: "");
    fprintf(out, "%s%s%s%s", prefix, weight_with_unit(profile->totals.samples, WEIGHT_SAMPLES).text,
            *event ? " of " : "", event);
    if (info->unit != WEIGHT_SAMPLES)
        fprintf(out, " (%s)", weight_with_unit(profile->totals.weight, info->unit).text);
    if (info->duration_ns)
        fprintf(out, " in %s",
                weight_with_unit((double)info->duration_ns, WEIGHT_NANOSECONDS).text);
    print_roles(out, profile);
    fputc('\n', out);
}

/* Shares are sums, whose last bits must not decide the order. */
static int larger_first(double a, double b) {
    return (b - a > 1e-9) - (a - b > 1e-9);
}

static int hottest_first(gconstpointer left, gconstpointer right) {
    const struct function_row *a = left, *b = right;
    return larger_first(a->self[SIDE_PROFILE], b->self[SIDE_PROFILE])
               ?: larger_first(a->total[SIDE_PROFILE], b->total[SIDE_PROFILE])
               ?: strcmp(a->name, b->name);
}

static void print_functions(FILE *out, GArray *rows, guint most) {
    g_array_sort(rows, hottest_first);
    for (guint i = 0; i < MIN(rows->len, most); i++) {
        const struct function_row *row = &g_array_index(rows, struct function_row, i);
        if (row->total[SIDE_PROFILE] == 0)
            break;
        fprintf(out, "%s%6.2f%% %6.2f%%  %s\n", i ? "" : "\n   Self   Total  Function\n",
                row->self[SIDE_PROFILE], row->total[SIDE_PROFILE], row->name);
    }
}

struct change {
    const struct function_row *row;
    bool in_self; /* and else only in its total */
    double points;
};

static int largest_change_first(gconstpointer left, gconstpointer right) {
    const struct change *a = left, *b = right;
    return b->in_self - a->in_self ?: larger_first(fabs(a->points), fabs(b->points))
                                   ?: strcmp(a->row->name, b->row->name);
}

/* In points, or 0 within the noise. */
static double real_change(const double shares[SIDES], const double samples[SIDES]) {
    struct share before = {shares[SIDE_BASE] / 100, samples[SIDE_BASE]};
    struct share after = {shares[SIDE_PROFILE] / 100, samples[SIDE_PROFILE]};
    return change_exceeds_noise(before, after) ? shares[SIDE_PROFILE] - shares[SIDE_BASE] : 0;
}

static void print_direction(FILE *out, const GArray *changes, bool rose, guint most) {
    guint count = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        const double *self = change->row->self, *total = change->row->total;
        if ((change->points > 0) != rose || ++count > most)
            continue;
        if (count == 1)
            fprintf(out, "\n   Self  Change   Total  Change  %s by more than noise\n",
                    rose ? "Rose" : "Fell");
        fprintf(out, "%6.2f%% %+7.2f %6.2f%% %+7.2f  %s%s\n", self[SIDE_PROFILE],
                self[SIDE_PROFILE] - self[SIDE_BASE], total[SIDE_PROFILE],
                total[SIDE_PROFILE] - total[SIDE_BASE], change->row->name,
                total[SIDE_BASE] == 0      ? " (new)"
                : total[SIDE_PROFILE] == 0 ? " (gone)"
                                           : "");
    }
    if (count > most)
        fprintf(out, "%33sand %u more\n", "", count - most);
}

static void print_changes(FILE *out, const GArray *rows, const struct profile *profile,
                          const struct profile *base, guint most) {
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    const double samples[SIDES] = {effective_samples(profile), effective_samples(base)};
    for (guint i = 0; i < rows->len; i++) {
        const struct function_row *row = &g_array_index(rows, struct function_row, i);
        double self = real_change(row->self, samples);
        struct change change = {row, self != 0,
                                self != 0 ? self : real_change(row->total, samples)};
        if (change.points != 0)
            g_array_append_val(changes, change);
    }
    g_array_sort(changes, largest_change_first);
    print_direction(out, changes, true, most);
    print_direction(out, changes, false, most);
    if (changes->len == 0)
        fputs("\nNo function's share changed by more than noise.\n", out);
}

static void print_overview(FILE *out, const struct profile *profile, const struct profile *base,
                           guint functions, guint others) {
    g_autoptr(GArray) rows = sum_functions(profile, base);
    print_totals(out, "", profile);
    if (base) {
        print_totals(out, "The base has ", base);
        print_changes(out, rows, profile, base, others);
    }
    print_functions(out, rows, functions);
    print_waits(out, profile, others);
}

void write_top_ten(FILE *out, const struct profile *profile, const struct profile *base) {
    print_overview(out, profile, base, TOP_TEN, TOP_TEN);
}

void write_text(FILE *out, const struct profile *profile, const struct profile *base) {
    g_autofree char *title = report_title(profile);
    fprintf(out, "%s\n", title);
    print_overview(out, profile, base, FUNCTIONS_SHOWN, ROWS_SHOWN);
    print_lines(out, profile, ROWS_SHOWN);
    print_threads(out, profile, ROWS_SHOWN);
    for (guint i = 0; i < profile->notes->len; i++)
        fprintf(out, "%sNote: %s\n", i ? "" : "\n", (const char *)profile->notes->pdata[i]);
}
