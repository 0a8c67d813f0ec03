/* Gathers the lines of `perf script` into samples. The next header ends a sample, not a blank
 * line, so that blank lines change nothing. */
#include "profile/text/perf_script.h"

#include <string.h>

#include "profile/text/formats.h"
#include "profile/text/script_line.h"

#define LOST_RECORD "PERF_RECORD_LOST lost "

struct parser {
    struct lines *lines;
    struct script_consumer *consumer;
    struct script_counts counts;

    /* What earlier samples had: a line without it was cut short. */
    bool layout_has_events;
    bool layout_has_files;
    bool layout_has_full_headers;

    uint64_t header_line; /* 0 between samples */
    bool needs_frames;
    bool frame_from_header;
    uint64_t cut_line; /* of a frame without its file, until a later line explains it */
    bool damaged;
    struct script_sample sample;
    GArray *frames;
    GStringChunk *strings;
};

static const char *keep(struct parser *parser, struct span span) {
    return span.length ? g_string_chunk_insert_len(parser->strings, span.start, (gssize)span.length)
                       : "";
}

static const char *keep_known(struct parser *parser, struct span span) {
    return span.length == 0 || span_is(span, UNKNOWN_FRAME_NAME) ? NULL : keep(parser, span);
}

static void end_sample(struct parser *parser) {
    if (parser->header_line == 0)
        return;
    if (parser->cut_line) {
        lines_skip(parser->lines, parser->cut_line);
    } else if (parser->needs_frames && parser->frames->len == 0) {
        lines_skip(parser->lines, parser->header_line);
    } else {
        parser->sample.frames = (const struct script_frame *)parser->frames->data;
        parser->sample.depth = parser->frames->len;
        parser->consumer->take(parser->consumer, &parser->sample);
        parser->counts.samples++;
    }
    parser->header_line = parser->cut_line = 0;
    parser->damaged = false;
    g_array_set_size(parser->frames, 0);
    g_string_chunk_clear(parser->strings);
}

static void add_frame(struct parser *parser, const struct frame_line *line, uint64_t number) {
    parser->damaged |= parser->cut_line != 0;
    if (line->file.length > 0)
        parser->layout_has_files = true;
    else if (parser->layout_has_files && !parser->damaged)
        parser->cut_line = number;
    bool inlined = span_is(line->file, "inlined");
    struct script_frame frame = {
        .address = line->address,
        .symbol = keep_known(parser, line->symbol),
        .file = inlined ? NULL : keep_known(parser, line->file),
        .inlined = inlined,
    };
    g_array_append_val(parser->frames, frame);
    lines_check_depth(parser->lines, parser->frames->len);
}

static void begin_sample(struct parser *parser, const struct script_line *line, uint64_t number) {
    end_sample(parser);
    const struct header_line *header = &line->header;
    if (parser->layout_has_events && header->event.length == 0) {
        lines_skip(parser->lines, number);
        return;
    }
    parser->header_line = number;
    parser->needs_frames = line->kind == SCRIPT_MAYBE_HEADER;
    if (!parser->needs_frames) {
        parser->layout_has_full_headers = true;
        parser->layout_has_events = header->event.length > 0;
    }
    parser->sample = (struct script_sample){
        .thread = keep(parser, header->thread),
        .pid = header->pid,
        .tid = header->tid,
        .time_ns = header->time_ns,
        .period = header->period,
        .event = keep(parser, header->event),
    };
    parser->frame_from_header = header->has_frame;
    if (header->has_frame)
        add_frame(parser, &header->frame, number);
}

static void take_frame_line(struct parser *parser, const struct frame_line *line, uint64_t number) {
    if (parser->header_line == 0) {
        lines_skip(parser->lines, number);
        return;
    }
    /* With a call chain below it, what stood on the header line was a data address. */
    if (parser->frame_from_header) {
        g_array_set_size(parser->frames, 0);
        parser->frame_from_header = false;
        parser->cut_line = 0;
    }
    add_frame(parser, line, number);
}

static struct script_frame *last_frame(struct parser *parser) {
    return &g_array_index(parser->frames, struct script_frame, parser->frames->len - 1);
}

/* With source lines, an inlined frame has no file, and the line below it says why. */
static void take_source_line(struct parser *parser, const char *text) {
    if (parser->frames->len == 0 || !g_str_has_suffix(text, "(inlined)"))
        return;
    last_frame(parser)->inlined = true;
    if (!parser->damaged)
        parser->cut_line = 0;
}

/* perf prints a newline in a name as it is, so the rest of the frame is on the next line. */
static bool mend_frame(struct parser *parser, const struct line *line) {
    if (parser->cut_line + 1 != line->number || !parser->cut_line || !last_frame(parser)->symbol)
        return false;
    g_autofree char *whole = g_strconcat("0 ", last_frame(parser)->symbol, "\n", line->text, NULL);
    struct frame_line frame;
    if (!frame_line_parse(whole, &frame) || frame.file.length == 0)
        return false;
    last_frame(parser)->symbol = keep_known(parser, frame.symbol);
    last_frame(parser)->file = keep_known(parser, frame.file);
    parser->cut_line = 0;
    return true;
}

static void take_other_line(struct parser *parser, const struct line *line) {
    if (mend_frame(parser, line))
        return;
    /* If this was a header, its frames must not lengthen the sample before. */
    if (line->after_blank)
        end_sample(parser);
    lines_skip(parser->lines, line->number);
}

static void count_lost_samples(struct parser *parser, const char *text) {
    const char *record = strstr(text, LOST_RECORD);
    if (record)
        parser->counts.lost += g_ascii_strtoull(record + strlen(LOST_RECORD), NULL, 10);
}

static void take_line(struct parser *parser, const struct line *line) {
    struct script_line parsed = script_line_parse(line->text);
    if (line->maybe_comment && parsed.kind != SCRIPT_HEADER)
        return;
    if (parsed.kind == SCRIPT_MAYBE_HEADER && parser->layout_has_full_headers)
        parsed.kind = SCRIPT_OTHER;
    switch (parsed.kind) {
    case SCRIPT_HEADER:
    case SCRIPT_MAYBE_HEADER:
        begin_sample(parser, &parsed, line->number);
        break;
    case SCRIPT_FRAME:
        take_frame_line(parser, &parsed.frame, line->number);
        break;
    case SCRIPT_SOURCE:
        take_source_line(parser, line->text);
        break;
    case SCRIPT_RECORD:
        end_sample(parser);
        count_lost_samples(parser, line->text);
        break;
    case SCRIPT_OTHER:
        take_other_line(parser, line);
        break;
    }
}

struct script_counts parse_script_lines(struct lines *lines, struct script_consumer *consumer) {
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct script_frame));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 14);
    struct parser parser = {
        .lines = lines, .consumer = consumer, .frames = frames, .strings = strings};
    for (const struct line *line; (line = lines_next(lines));)
        take_line(&parser, line);
    end_sample(&parser);
    return parser.counts;
}
