#include "profile/report/text/functions.h"

#include "profile/report/numbers.h"

#define NO_ROW G_MAXUINT

double *shares_of_stacks(const struct profile *profile, bool only_waiting) {
    double *shares = g_new0(double, profile->stacks.stacks->len);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        if (sample->is_waiting || !only_waiting)
            shares[sample->stack] += sample->weight;
    }
    for (stack_id id = 1; id < profile->stacks.stacks->len; id++)
        shares[id] = percent_of(shares[id], profile->totals.weight);
    return shares;
}

/* Each function's row, for g_free. */
static guint *find_rows(GArray *rows, GHashTable *by_name, const struct profile *profile) {
    guint *row_of = g_new(guint, profile->functions->len);
    for (function_id id = 0; id < profile->functions->len; id++) {
        const struct function *function = profile_function(profile, id);
        gpointer row;
        if (!g_hash_table_lookup_extended(by_name, function->name, NULL, &row)) {
            row = GUINT_TO_POINTER(rows->len);
            g_hash_table_insert(by_name, (gpointer)function->name, row);
            g_array_append_vals(rows, &(struct function_row){.name = function->name}, 1);
        }
        row_of[id] = function->kind == FRAME_THREAD ? NO_ROW : GPOINTER_TO_UINT(row);
        g_array_index(rows, struct function_row, GPOINTER_TO_UINT(row)).counted = EMPTY_STACK;
    }
    return row_of;
}

static void add_side(GArray *rows, GHashTable *by_name, const struct profile *profile,
                     enum side side) {
    g_autofree guint *row_of = find_rows(rows, by_name, profile);
    g_autofree double *shares = shares_of_stacks(profile, false);
    for (stack_id leaf = 1; leaf < profile->stacks.stacks->len; leaf++) {
        for (stack_id id = leaf; id != EMPTY_STACK && shares[leaf] > 0;
             id = stack_table_at(&profile->stacks, id)->caller) {
            const struct location *location = profile_top(profile, id);
            for (uint32_t i = 0; i < location->frame_count; i++) {
                guint index = row_of[location->frames[i].function];
                if (index == NO_ROW)
                    continue;
                struct function_row *row = &g_array_index(rows, struct function_row, index);
                row->self[side] += id == leaf && i == 0 ? shares[leaf] : 0;
                row->total[side] += row->counted != leaf ? shares[leaf] : 0;
                row->counted = leaf;
            }
        }
    }
}

GArray *sum_functions(const struct profile *profile, const struct profile *base) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct function_row));
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    add_side(rows, by_name, profile, SIDE_PROFILE);
    if (base)
        add_side(rows, by_name, base, SIDE_BASE);
    return rows;
}
