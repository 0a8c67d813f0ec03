/* A still flame graph without scripts, so that it can stand in a README or a ticket. */
#include <string.h>

#include "profile/model/noise.h"
#include "profile/report/call_tree.h"
#include "profile/report/numbers.h"
#include "profile/report/palette.h"
#include "profile/report/writers.h"

enum layout {
    PAGE_WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN,
    HEADING_HEIGHT = 76,
    ROW_HEIGHT = 17,
    TEXT_INSET = 3,
};
#define CHARACTER_WIDTH 6.7 /* of an 11 px monospace font */
#define NARROWEST_BOX 0.1
#define ALL_BOXES_UP_TO 10000

struct drawing {
    FILE *out;
    const struct call_tree *tree;
    enum weight_unit unit;
    bool compares;
    double samples[SIDES];
    double largest_change;
    double narrowest;
    uint32_t rows;
};

static double width_of(const struct drawing *drawing, const struct box *box) {
    return GRAPH_WIDTH * percent_of(box->total[SIDE_PROFILE], drawing->tree->total[SIDE_PROFILE]) /
           100;
}

static bool is_drawn(const struct drawing *drawing, const struct box *box) {
    return width_of(drawing, box) > drawing->narrowest;
}

/* In percentage points of each profile's whole. */
static double change_of(const struct call_tree *tree, const struct box *box) {
    return percent_of(box->total[SIDE_PROFILE], tree->total[SIDE_PROFILE]) -
           percent_of(box->total[SIDE_BASE], tree->total[SIDE_BASE]);
}

static bool exceeds_noise(const struct drawing *drawing, const struct box *box) {
    struct share shares[SIDES];
    for (enum side side = 0; side < SIDES; side++)
        shares[side] = (struct share){
            percent_of(box->total[side], drawing->tree->total[side]) / 100, drawing->samples[side]};
    return change_exceeds_noise(shares[SIDE_BASE], shares[SIDE_PROFILE]);
}

static void measure(struct drawing *drawing) {
    const struct call_tree *tree = drawing->tree;
    drawing->narrowest = tree->box_count > ALL_BOXES_UP_TO ? NARROWEST_BOX : 0;
    drawing->rows = 1;
    for (const struct box *box = tree->boxes; box < tree->boxes + tree->box_count; box++) {
        if (!is_drawn(drawing, box))
            continue;
        drawing->rows = MAX(drawing->rows, box->depth + 2);
        drawing->largest_change = MAX(drawing->largest_change, ABS(change_of(tree, box)));
    }
}

/* `share` runs from -1, the largest fall, to 1, the largest rise. */
static struct colour colour_of_change(double share) {
    return (struct colour){share > 0 ? 6 : 214, ABS(share) < 0.01 ? 0 : 85,
                           (int)(90 - 26 * ABS(share))};
}

static void draw_rectangle(FILE *out, double x, uint32_t y, double width, struct colour colour) {
    fprintf(out,
            "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"hsl(%d,%d%%,%d%%)\"/>",
            x, y, width, ROW_HEIGHT - 1, colour.hue, colour.saturation, colour.lightness);
}

static void draw_label(FILE *out, double x, uint32_t y, double width, const char *name) {
    long room = (long)((width - 2 * TEXT_INSET) / CHARACTER_WIDTH);
    if (room < 3)
        return;
    const char *end = name;
    for (long used = 0; *end; end = g_utf8_next_char(end))
        if ((used += g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1) > room)
            break;
    g_autofree char *text = g_markup_escape_text(name, (*end ? g_utf8_prev_char(end) : end) - name);
    fprintf(out, "<text x=\"%.2f\" y=\"%u\">%s%s</text>", x + TEXT_INSET, y + ROW_HEIGHT - 5, text,
            *end ? "…" : "");
}

static void draw_change(const struct drawing *drawing, const struct box *box, double x, uint32_t y,
                        double width) {
    double change = change_of(drawing->tree, box);
    bool is_noise = !exceeds_noise(drawing, box);
    fprintf(drawing->out, ", %+.2f points%s)</title>", change, is_noise ? ", within noise" : "");
    struct colour colour = colour_of_change(change == 0 ? 0 : change / drawing->largest_change);
    if (is_noise)
        colour = (struct colour){colour.hue, colour.saturation / 4, colour_of_change(0).lightness};
    draw_rectangle(drawing->out, x, y, width, colour);
}

/* The kinds of code that the function ran as, side by side. */
static void draw_kinds(const struct drawing *drawing, const struct box *box, double x, uint32_t y,
                       double width) {
    const struct call_tree *tree = drawing->tree;
    const float *weights = tree->by_kind[box - tree->boxes];
    double total = 0;
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
        total += weights[kind];
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
        if (weights[kind] > 0 && weights[kind] < total)
            fprintf(drawing->out, "; %.0f%% %s", percent_of(weights[kind], total),
                    frame_kind_name(kind));
    fputs(")</title>", drawing->out);
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++) {
        if (weights[kind] == 0)
            continue;
        struct colour colour = colour_of_kind(kind);
        colour.lightness += (int)(g_str_hash(tree->functions[box->function].name) % 9) - 4;
        draw_rectangle(drawing->out, x, y, width * weights[kind] / total, colour);
        x += width * weights[kind] / total;
    }
}

static uint32_t top_of_row(const struct drawing *drawing, uint32_t row) {
    return HEADING_HEIGHT + (drawing->rows - 1 - row) * ROW_HEIGHT;
}

static void draw_box(const struct drawing *drawing, const struct box *box, double x) {
    const struct call_tree *tree = drawing->tree;
    const char *name = tree->functions[box->function].name;
    g_autofree char *escaped = g_markup_escape_text(name, -1);
    fprintf(drawing->out, "<g><title>%s (%s, %.2f%%", escaped,
            weight_with_unit(box->total[SIDE_PROFILE], drawing->unit).text,
            percent_of(box->total[SIDE_PROFILE], tree->total[SIDE_PROFILE]));
    uint32_t y = top_of_row(drawing, box->depth + 1);
    double width = width_of(drawing, box);
    (drawing->compares ? draw_change : draw_kinds)(drawing, box, x, y,
                                                   width > 2 ? width - 0.5 : width);
    draw_label(drawing->out, x, y, width, name);
    fputs("</g>\n", drawing->out);
}

static void draw_boxes(const struct drawing *drawing) {
    const struct call_tree *tree = drawing->tree;
    fprintf(drawing->out, "<g><title>all (%s, 100%%)</title>",
            weight_with_unit(tree->total[SIDE_PROFILE], drawing->unit).text);
    draw_rectangle(drawing->out, MARGIN, top_of_row(drawing, 0), GRAPH_WIDTH,
                   colour_of_kind(FRAME_THREAD));
    draw_label(drawing->out, MARGIN, top_of_row(drawing, 0), GRAPH_WIDTH, "all");
    fputs("</g>\n", drawing->out);

    g_autofree double *next_x = g_new(double, (size_t)tree->box_count + 1);
    next_x[0] = MARGIN;
    for (const struct box *box = tree->boxes; box < tree->boxes + tree->box_count; box++) {
        double x = next_x[box->depth + 1] = next_x[box->depth];
        next_x[box->depth] += width_of(drawing, box);
        if (is_drawn(drawing, box))
            draw_box(drawing, box, x);
    }
}

static double draw_legend_entry(FILE *out, double x, struct colour colour, const char *name) {
    const uint32_t y = HEADING_HEIGHT - ROW_HEIGHT - 8;
    double width = (double)(strlen(name) + 1) * CHARACTER_WIDTH + 2 * TEXT_INSET;
    draw_rectangle(out, x, y, width, colour);
    draw_label(out, x + TEXT_INSET, y, width, name);
    return x + width + 6;
}

static void draw_heading(const struct drawing *drawing, const struct profile *profile) {
    FILE *out = drawing->out;
    g_autofree char *title = report_title(profile);
    g_autofree char *escaped = g_markup_escape_text(title, -1);
    fprintf(out, "<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">%s</text>\n",
            MARGIN, escaped);
    fprintf(out, "<text x=\"%d\" y=\"42\">%s", MARGIN,
            weight_with_unit(profile->totals.samples, WEIGHT_SAMPLES).text);
    if (drawing->unit != WEIGHT_SAMPLES)
        fprintf(out, ", %s", weight_with_unit(profile->totals.weight, drawing->unit).text);
    fputs("</text>\n", out);
    double x = MARGIN;
    if (drawing->compares) {
        x = draw_legend_entry(out, x, colour_of_change(1), "larger share than in the base");
        x = draw_legend_entry(out, x, colour_of_change(0), "within noise");
        draw_legend_entry(out, x, colour_of_change(-1), "smaller share");
    }
    for (enum frame_kind kind = 0; !drawing->compares && kind < FRAME_THREAD; kind++)
        x = draw_legend_entry(out, x, colour_of_kind(kind), frame_kind_name(kind));
    fputc('\n', out);
}

void write_svg(FILE *out, const struct profile *profile, const struct profile *base) {
    g_autoptr(CallTree) tree = call_tree_new(profile, base, BY_NAME_WITH_KINDS);
    struct drawing drawing = {
        .out = out, .tree = tree, .unit = profile->info.unit, .compares = base};
    if (base) {
        drawing.samples[SIDE_PROFILE] = effective_samples(profile);
        drawing.samples[SIDE_BASE] = effective_samples(base);
    }
    measure(&drawing);
    uint32_t height = HEADING_HEIGHT + drawing.rows * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\" fill=\"#14181f\">\n"
            "<style>g:hover rect { stroke: #14181f }</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            PAGE_WIDTH, height, PAGE_WIDTH, height);
    draw_heading(&drawing, profile);
    draw_boxes(&drawing);
    fputs("</svg>\n", out);
}
