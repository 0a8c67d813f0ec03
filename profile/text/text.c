#include "profile/text/text.h"

#include "profile/error.h"
#include "profile/text/formats.h"
#include "profile/text/script_line.h"

enum {
    LINES_TO_JUDGE = 200,
    BYTES_TO_JUDGE = 1 << 20
};

struct format {
    format_reader *read; /* NULL if there is nothing to read */
    const char *lack;    /* what it means when it gives no sample */
};

static const struct format bpftrace = {
    read_bpftrace, "has no whole entry of a map keyed by a stack, as from '@[ustack] = count()'"};
static const struct format folded = {read_folded, "has no stack with a weight above 0"};
static const struct format perf_script = {
    read_perf_script, "has no whole sample: 'perf script -F' must list comm or pid, ip and sym"};
static const struct format markup = {
    NULL, "is a page or a picture, which cannot be read back; keep a .folded report for that"};
static const struct format unknown = {NULL, "is none of perf.data, 'perf script' text, folded "
                                            "stacks ('main;work 12') and bpftrace's text output"};
static const struct format empty = {NULL, "has no samples"};

/* One line can pass for two formats ("java 1234"), or be a stray warning, so the lines vote. */
static const struct format *recognize(struct lines *lines) {
    unsigned for_perf = 0, for_folded = 0;
    size_t bytes = 0;
    const struct line *line;
    for (int i = 0;
         i < LINES_TO_JUDGE && bytes < BYTES_TO_JUDGE && (line = lines_look_ahead(lines)); i++) {
        if (i == 0 &&
            (g_str_has_prefix(line->text, "<!DOCTYPE ") || g_str_has_prefix(line->text, "<?xml ")))
            return &markup;
        bytes += line->length;
        if (is_bpftrace_line(line->text))
            return &bpftrace;
        struct script_line parsed = script_line_parse(line->text);
        bool is_timed = parsed.kind == SCRIPT_HEADER && parsed.header.time_ns > 0;
        bool is_chain = parsed.kind == SCRIPT_FRAME && *line->text == '\t';
        if (!is_timed && !is_chain && is_folded_line(line->text))
            for_folded += !line->maybe_comment;
        else if (parsed.kind != SCRIPT_MAYBE_HEADER && parsed.kind != SCRIPT_OTHER)
            for_perf++;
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
    if ((format->read && !format->read(lines, event, profile, error)) ||
        !lines_finish(lines, profile, error))
        return false;
    if (profile_totals(profile)->samples > 0)
        return true;
    g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_MALFORMED, "%s %s", name, format->lack);
    return false;
}
