/* One line for each stack: "thread;caller;callee WEIGHT", or "... BASE WEIGHT" in a comparison. */
#include "profile/formats/folded_names.h"
#include "profile/report/call_tree.h"
#include "profile/report/numbers.h"
#include "profile/report/writers.h"

void write_folded(FILE *out, const struct profile *profile, const struct profile *base) {
    bool marked = profile->info.kinds_marked;
    g_autoptr(CallTree) tree = call_tree_new(profile, base, marked ? BY_NAME_AND_KIND : BY_NAME);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree size_t *length_at_depth = g_new0(size_t, (size_t)tree->box_count + 1);
    for (const struct box *box = tree->boxes; box < tree->boxes + tree->box_count; box++) {
        const struct function *function = &tree->functions[box->function];
        g_string_truncate(line, length_at_depth[box->depth]);
        if (box->depth > 0)
            g_string_append_c(line, ';');
        folded_name_append(line, function->name);
        if (marked)
            g_string_append(line, folded_mark(function->kind));
        length_at_depth[box->depth + 1] = line->len;

        if (box->self[SIDE_PROFILE] == 0 && box->self[SIDE_BASE] == 0)
            continue;
        fwrite(line->str, 1, line->len, out);
        if (base)
            fprintf(out, " %s",
                    plain_number(box->self[SIDE_BASE] * base_scale(profile, base)).text);
        fprintf(out, " %s\n", plain_number(box->self[SIDE_PROFILE]).text);
    }
}
