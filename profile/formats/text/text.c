#include "profile/formats/text/text.h"

#include "base/error.h"
#include "profile/formats/text/cpp_names.h"
#include "profile/formats/text/formats.h"

enum {
    LINES_TO_DETECT = 500,
    BYTES_TO_DETECT = 1 << 20
};

struct format {
    format_reader *read; /* NULL if there is nothing to read */
    bool has_events;
    const char *if_empty; /* the message when it gives no sample */
};

static const struct format bcc = {read_bcc, false, "has no whole stack with a count"};
static const struct format bpftrace = {
    read_bpftrace, true,
    "has no whole entry of a map keyed by a stack, as from '@[ustack] = count()'"};
static const struct format folded = {read_folded, false, "has no stack with a weight above 0"};
static const struct format perf_script = {
    read_perf_script, true, "has no whole sample: 'perf script -F' must list ip and sym"};
static const struct format finished_report = {.if_empty =
                                                  "is an .html, .svg or .txt report, which cannot "
                                                  "be read back; keep a .pb.gz report for that"};
static const struct format unknown = {
    .if_empty =
        "is none of perf.data, pprof, folded stacks ('main;work 12') and the text of 'perf script' "
        "(with the fields ip and sym), bpftrace or bcc's profile"};
static const struct format empty = {.if_empty = "has no samples"};

/* One line can fit two formats ("java 1234"), or be a stray warning, so the majority decides. */
static const struct format *recognize(struct lines *lines) {
    unsigned for_perf = 0, for_folded = 0;
    size_t bytes = 0;
    const struct line *line;
    for (int i = 0;
         i < LINES_TO_DETECT && bytes < BYTES_TO_DETECT && (line = lines_look_ahead(lines));) {
        const char *text = line->text;
        if (line->is_comment && !is_perf_script_line(text))
            continue;
        if (i++ == 0 && (g_str_has_prefix(text, "<!DOCTYPE ") || g_str_has_prefix(text, "<?xml ")))
            return &finished_report;
        if (strcmp(text, "   Self   Total  Function") == 0)
            return &finished_report;
        bytes += strlen(text);
        if (is_bpftrace_line(text))
            return &bpftrace;
        if (is_bcc_line(text))
            return &bcc;
        if (is_perf_script_line(text))
            for_perf++;
        else
            for_folded += is_folded_line(text);
    }
    if (for_folded > for_perf)
        return &folded;
    if (for_perf > 0)
        return &perf_script;
    return bytes > 0 ? &unknown : &empty;
}

bool text_read(FILE *stream, const char *name, const char *event, struct profile *profile,
               GError **error) {
    g_autoptr(Lines) lines = lines_new(stream, name);
    const struct format *format = recognize(lines);
    if (event && format->read && !format->has_events)
        return fail_with(error, ERROR_UNSUPPORTED,
                         "the stacks in %s name no event: leave out --event", name);
    if ((format->read && !format->read(lines, event, profile, error)) ||
        !lines_finish(lines, profile, error))
        return false;
    /* Folded stacks are a finished report. */
    if (format != &folded)
        shorten_cpp_names(profile);
    if (profile->totals.samples > 0)
        return true;
    fail_with(error, ERROR_MALFORMED, "%s %s", name, format->if_empty);
    return false;
}
