/* The page: a template from page/, with the profile as JSON. page/profile.js reads it. */
#include <jansson.h>
#include <string.h>

#include "base/text.h"
#include "profile/report/call_tree.h"
#include "profile/report/numbers.h"
#include "profile/report/palette.h"
#include "profile/report/writers.h"

#define DATA_PLACE "/* DATA */"

static const unsigned char template[] = {
#include "page.inc"
    0};

/* "<" occurs only in strings, and no name can end the script element without one. */
static int write_script_safe(const char *json, size_t size, void *out) {
    for (const char *bracket; (bracket = memchr(json, '<', size)); json = bracket + 1) {
        fwrite(json, 1, (size_t)(bracket - json), out);
        fputs("\\u003c", out);
        size -= (size_t)(bracket + 1 - json);
    }
    fwrite(json, 1, size, out);
    return 0;
}

static void write_json(FILE *out, json_t *value) {
    json_dump_callback(value, write_script_safe, out, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
}

static json_t *describe(const struct profile *profile) {
    static const char *const units[] = {[WEIGHT_SAMPLES] = "samples",
                                        [WEIGHT_NANOSECONDS] = "nanoseconds",
                                        [WEIGHT_EVENTS] = "events"};
    const struct profile_info *info = &profile->info;
    const struct profile_totals *totals = &profile->totals;
    const GPtrArray *notes = profile->notes;
    json_t *note_list = json_array();
    for (guint i = 0; i < notes->len; i++)
        json_array_append_new(note_list, json_string(notes->pdata[i]));
    g_autofree char *title = report_title(profile);
    g_autofree char *event = printable(info->event ? info->event : "");
    return json_pack("{ss ss ss sf sf sf sf sf sf so}", "title", title, "event", event, "unit",
                     units[info->unit], "samples", totals->samples, "unnamed", totals->unnamed,
                     "ambiguous", totals->ambiguous, "incomplete", totals->incomplete, "lost",
                     (double)info->lost_samples, "duration", (double)info->duration_ns, "notes",
                     note_list);
}

static json_t *describe_kinds(void) {
    json_t *kinds = json_array();
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++) {
        struct colour colour = colour_of_kind(kind);
        json_array_append_new(kinds, json_pack("{ss s[iii]}", "name", frame_kind_name(kind), "hsl",
                                               colour.hue, colour.saturation, colour.lightness));
    }
    return kinds;
}

static void write_frames(FILE *out, const struct call_tree *tree) {
    fputs(",\n\"names\":[", out);
    for (function_id i = 0; i < tree->function_count; i++) {
        fputs(i ? "," : "", out);
        write_json(out, json_string(tree->functions[i].name));
    }
    fputs("],\n\"kindOf\":[", out);
    for (function_id i = 0; i < tree->function_count; i++)
        fprintf(out, i ? ",%d" : "%d", (int)tree->functions[i].kind);
    fputc(']', out);
}

static double frame_column(const struct box *box) {
    return box->function;
}

static double depth_column(const struct box *box) {
    return box->depth;
}

static double self_column(const struct box *box) {
    return box->self[SIDE_PROFILE];
}

static double base_column(const struct box *box) {
    return box->self[SIDE_BASE];
}

static double samples_column(const struct box *box) {
    return box->samples;
}

static void write_column(FILE *out, const struct call_tree *tree, const char *name,
                         double (*value_of)(const struct box *)) {
    fprintf(out, ",\n\"%s\":[", name);
    for (uint32_t i = 0; i < tree->box_count; i++) {
        if (i > 0)
            fputc(',', out);
        fputs(plain_number(value_of(&tree->boxes[i])).text, out);
    }
    fputc(']', out);
}

void write_html(FILE *out, const struct profile *profile, const struct profile *base) {
    g_autoptr(CallTree) tree = call_tree_new(profile, base, BY_NAME_AND_KIND);
    const char *page = (const char *)template, *place = strstr(page, DATA_PLACE);
    fwrite(page, 1, (size_t)(place - page), out);

    fputs("{\"info\":", out);
    write_json(out, describe(profile));
    fputs(",\n\"baseInfo\":", out);
    write_json(out, base ? describe(base) : json_null());
    fputs(",\n\"kinds\":", out);
    write_json(out, describe_kinds());
    write_frames(out, tree);
    write_column(out, tree, "frame", frame_column);
    write_column(out, tree, "depth", depth_column);
    write_column(out, tree, "self", self_column);
    write_column(out, tree, "samples", samples_column);
    if (base)
        write_column(out, tree, "base", base_column);
    fputc('}', out);

    fputs(place + strlen(DATA_PLACE), out);
}
