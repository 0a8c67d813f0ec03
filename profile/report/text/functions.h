/* Each function's share of one or two profiles. */
#pragma once

#include "profile/report/call_tree.h"

struct function_row {
    const char *name;
    double self[SIDES]; /* in percent, as is the next */
    double total[SIDES];
    stack_id counted; /* the last stack in its total, where recursion must count once */
};

/* Of struct function_row, for g_array_unref. `base` may be NULL. Threads are no functions. */
GArray *sum_functions(const struct profile *profile, const struct profile *base);

/* In percent, by stack, for g_free. */
double *shares_of_stacks(const struct profile *profile, bool only_waiting);
