#include "profile/text/script_line.h"

#include <string.h>

#include "profile/text/lines.h"

#define DIGITS "0123456789"

/* Thread names may hold spaces and numbers, so where the order of fields does not tell them apart,
 * perf's column widths do. Each includes the space before. */
enum {
    PERIOD_COLUMNS = 11,
    ADDRESS_COLUMNS = 17,
    MAX_HEADER_WORDS = 24
};

struct word {
    const char *start;
    const char *end;
    size_t columns; /* with the blanks before it */
};

bool span_is(struct span span, const char *text) {
    return span.length == strlen(text) && (!*text || memcmp(span.start, text, span.length) == 0);
}

static struct span span_between(const char *start, const char *end) {
    return (struct span){start, (size_t)(end - start)};
}

static struct word word_after(const char *text) {
    const char *start = skip_blanks(text), *end = start + strcspn(start, " \t");
    return (struct word){start, end, (size_t)(end - text)};
}

static bool is_empty(struct word word) {
    return word.start == word.end;
}

static bool consists_of(struct word word, const char *characters) {
    return !is_empty(word) && word.start + strspn(word.start, characters) >= word.end;
}

static bool is_address(struct word word) {
    return word.end - word.start <= 16 && consists_of(word, DIGITS "abcdef");
}

static bool is_cpu(struct word word) {
    return *word.start == '[' && word.end[-1] == ']' && word.end - word.start > 2 &&
           consists_of((struct word){word.start + 1, word.end - 1, 0}, DIGITS "-");
}

static bool is_pid(struct word word) {
    return consists_of(word, DIGITS "-/") && g_ascii_isdigit(word.end[-1]);
}

static bool is_time(struct word word) {
    const char *point = word.start + strspn(word.start, DIGITS);
    return point > word.start && *point == '.' && word.end[-1] == ':' &&
           consists_of((struct word){point + 1, word.end - 1, 0}, DIGITS);
}

static bool is_event(struct word word) {
    return word.end - word.start > 1 && word.end[-1] == ':';
}

static uint64_t nanoseconds_of(struct word time) {
    char *point;
    uint64_t value = g_ascii_strtoull(time.start, &point, 10);
    const char *digit = point + 1;
    for (int place = 0; place < 9; place++)
        value = value * 10 + (g_ascii_isdigit(*digit) ? *digit++ - '0' : 0);
    return value;
}

struct span without_offset(struct span symbol, bool decimal) {
    const char *plus = symbol.length ? memrchr(symbol.start, '+', symbol.length) : NULL;
    if (!plus || plus == symbol.start)
        return symbol;
    const char *end = symbol.start + symbol.length;
    bool is_offset = end - plus > 3 && g_str_has_prefix(plus, "+0x")
                         ? is_address((struct word){plus + 3, end, 0})
                         : decimal && consists_of((struct word){plus + 1, end, 0}, DIGITS);
    return is_offset ? span_between(symbol.start, plus) : symbol;
}

/* The "(" before the file. Both a symbol and a path may hold brackets of their own. */
static const char *find_file(const char *text, const char *end) {
    if (end == text || end[-1] != ')')
        return NULL;
    const char *open = end;
    for (size_t depth = 0; --open > text;) {
        depth += *open == ')';
        if (*open == '(' && --depth == 0)
            break;
    }
    if (open > text && g_ascii_isspace(open[-1]) &&
        (strchr("/[.", open[1]) || strcmp(open, "(inlined)") == 0 ||
         (!strpbrk(open, " ,*&") && (strpbrk(open, "/.") || strstr(open, "vmlinux")))))
        return open;
    const char *path = g_strrstr(text, " (/");
    return path ? path + 1 : NULL;
}

bool frame_line_parse(const char *text, struct frame_line *frame) {
    struct word address = word_after(text);
    if (!is_address(address))
        return false;
    *frame = (struct frame_line){.address = g_ascii_strtoull(address.start, NULL, 16)};
    const char *start = skip_blanks(address.end), *end = start + strlen(start);
    const char *open = find_file(address.end, end);
    if (open) {
        frame->file = without_offset(span_between(open + 1, end - 1), false);
        for (end = open; end > start && g_ascii_isspace(end[-1]);)
            end--;
    }
    frame->symbol = without_offset(span_between(start, end), false);
    return true;
}

/* The last address in a column of its own: data addresses and a tracepoint's text come first. */
static const char *find_address_column(const char *text) {
    const char *found = NULL;
    for (struct word word = word_after(text); !is_empty(word); word = word_after(word.end))
        if (word.columns >= ADDRESS_COLUMNS && is_address(word))
            found = word.start;
    return found;
}

static void parse_frame_after_fields(const char *rest, struct header_line *header) {
    const char *column = find_address_column(rest);
    header->has_frame = frame_line_parse(column ? column : rest, &header->frame) &&
                        (column || header->frame.file.length > 0);
}

/* Takes the fields off the end of `words`; the rest is the thread's name. */
static void parse_leading_fields(const struct word *words, int count, bool timed,
                                 struct header_line *header) {
    bool after_field = count > 1 && (is_cpu(words[count - 2]) || is_pid(words[count - 2]));
    if (!timed && count > 1 && consists_of(words[count - 1], DIGITS) &&
        (words[count - 1].columns >= PERIOD_COLUMNS ||
         (after_field && !consists_of(words[count - 2], DIGITS))))
        header->period = g_ascii_strtoull(words[--count].start, NULL, 10);
    else if (timed && after_field && consists_of(words[count - 1], "KUHGgMESp"))
        count--;
    if (count > 0 && is_cpu(words[count - 1]))
        count--;
    if (count > 0 && is_pid(words[count - 1])) {
        char *slash;
        header->pid = header->tid = (pid_t)g_ascii_strtoll(words[--count].start, &slash, 10);
        if (*slash == '/')
            header->tid = (pid_t)g_ascii_strtoll(slash + 1, NULL, 10);
    }
    if (count > 0)
        header->thread = span_between(words[0].start, words[count - 1].end);
}

static enum script_line_kind parse_after_time(const char *rest, struct header_line *header) {
    struct word word = word_after(rest);
    if (g_str_has_prefix(word.start, "PERF_RECORD_"))
        return SCRIPT_RECORD;
    if (consists_of(word, DIGITS) && word.columns < ADDRESS_COLUMNS) {
        header->period = g_ascii_strtoull(word.start, NULL, 10);
        rest = word.end;
        word = word_after(rest);
    }
    if (is_event(word)) {
        header->event = span_between(word.start, word.end - 1);
        rest = word.end;
    }
    parse_frame_after_fields(rest, header);
    return SCRIPT_HEADER;
}

static bool may_end_fields(const struct word *words, int index) {
    struct word word = words[index];
    if (index == 0 || !is_event(word))
        return false;
    struct word next = word_after(word.end);
    bool after_field = is_pid(words[index - 1]) || is_cpu(words[index - 1]);
    return after_field || is_empty(next) || (next.columns >= ADDRESS_COLUMNS && is_address(next));
}

static enum script_line_kind parse_header(const char *text, struct header_line *header) {
    struct word words[MAX_HEADER_WORDS];
    int count = 0;
    for (struct word word = word_after(text); !is_empty(word) && count < MAX_HEADER_WORDS;
         word = word_after(word.end)) {
        if (is_time(word)) {
            header->time_ns = nanoseconds_of(word);
            parse_leading_fields(words, count, true, header);
            return parse_after_time(word.end, header);
        }
        words[count++] = word;
    }
    for (int i = 0; i < count; i++) {
        if (g_str_has_prefix(words[i].start, "PERF_RECORD_"))
            return SCRIPT_RECORD;
        if (may_end_fields(words, i)) {
            parse_leading_fields(words, i, false, header);
            header->event = span_between(words[i].start, words[i].end - 1);
            parse_frame_after_fields(words[i].end, header);
            return header->pid || header->has_frame ? SCRIPT_HEADER : SCRIPT_MAYBE_HEADER;
        }
        if (i > 0 && words[i].columns >= ADDRESS_COLUMNS && is_address(words[i])) {
            parse_leading_fields(words, i, false, header);
            parse_frame_after_fields(words[i - 1].end, header);
            return SCRIPT_HEADER;
        }
    }
    parse_leading_fields(words, count, false, header);
    return SCRIPT_MAYBE_HEADER;
}

static bool is_source_line(const char *text) {
    if (!g_str_has_prefix(text, "  ") || text[2] == ' ')
        return false;
    const char *colon = strrchr(text, ':');
    if (!colon)
        return g_str_has_suffix(text, "]") || g_str_has_suffix(text, "] (inlined)");
    const char *rest = colon + 1 + strspn(colon + 1, DIGITS "?");
    return rest > colon + 1 && (!*rest || strcmp(rest, " (inlined)") == 0);
}

struct script_line script_line_parse(const char *text) {
    struct script_line line = {.kind = SCRIPT_FRAME};
    bool is_frame = frame_line_parse(text, &line.frame);
    /* A thread may be called "dd", so without perf's tab a header is tried first. */
    if (is_frame && *text == '\t' && line.frame.file.length > 0)
        return line;
    line.kind = parse_header(text, &line.header);
    if (line.kind != SCRIPT_MAYBE_HEADER)
        return line;
    bool indented = g_ascii_isspace(*text);
    if (is_frame && (indented || line.frame.file.length > 0 || line.frame.address > UINT32_MAX))
        line.kind = SCRIPT_FRAME;
    else if (is_source_line(text))
        line.kind = SCRIPT_SOURCE;
    else if (indented && line.header.pid == 0)
        line.kind = SCRIPT_OTHER;
    return line;
}
