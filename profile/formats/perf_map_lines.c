#include "profile/formats/perf_map_lines.h"

#include <string.h>

#include "base/text.h"

struct scanner {
    const char *at;
    const char *end;
    unsigned oddities;
};

static size_t skip_spaces(struct scanner *scanner) {
    const char *start = scanner->at;
    while (scanner->at < scanner->end && (*scanner->at == ' ' || *scanner->at == '\t'))
        scanner->at++;
    return (size_t)(scanner->at - start);
}

static bool skip_text(struct scanner *scanner, const char *text) {
    size_t length = strlen(text);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, text, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

/* A hex number and the separator behind it. strtoull would take signs, and read past the line. */
static bool scan_field(struct scanner *scanner, uint64_t *value) {
    if (skip_text(scanner, "0x") || skip_text(scanner, "0X"))
        scanner->oddities |= LINE_HEX_PREFIX;
    const char *start = scanner->at;
    for (*value = 0; scanner->at < scanner->end && g_ascii_isxdigit(*scanner->at); scanner->at++) {
        if (*value >> 60)
            return false;
        *value = *value << 4 | (unsigned)g_ascii_xdigit_value(*scanner->at);
    }
    if (scanner->at == start)
        return false;
    size_t separators = skip_spaces(scanner);
    if (separators > 1)
        scanner->oddities |= LINE_EXTRA_SPACE;
    return separators > 0;
}

static void parse(struct perf_map_line *line) {
    struct scanner scanner = {line->text, line->text + line->length, 0};
    if (line->number == 1 && skip_text(&scanner, BYTE_ORDER_MARK))
        line->oddities |= LINE_BYTE_ORDER_MARK;
    if (scanner.at < scanner.end && scanner.end[-1] == '\r') {
        line->oddities |= LINE_CRLF;
        line->length--;
        scanner.end--;
    }
    if (skip_spaces(&scanner))
        scanner.oddities |= LINE_EXTRA_SPACE;
    if (scanner.at == scanner.end) {
        line->form = LINE_BLANK;
    } else if (scan_field(&scanner, &line->address) && scan_field(&scanner, &line->size) &&
               scanner.at < scanner.end) {
        line->form = line->address || line->size > 1 ? LINE_ENTRY : LINE_VOID;
        line->text = scanner.at;
        line->length = (size_t)(scanner.end - scanner.at);
    } else {
        line->form = LINE_MALFORMED;
        return;
    }
    line->oddities |= scanner.oddities;
}

bool perf_map_next_line(struct perf_map_lines *lines, struct perf_map_line *line) {
    const char *text;
    const char *newline;
    size_t available = 0;
    size_t wanted;
    do {
        wanted = MIN(2 * available + 1, PERF_MAP_LINE_MAX);
        text = (const char *)file_window_peek(lines->window, lines->offset, wanted, &available);
        newline = memchr(text, '\n', available);
    } while (!newline && available >= wanted && available < PERF_MAP_LINE_MAX);

    *line = (struct perf_map_line){.number = lines->count + 1, .text = text};
    if (!newline && available >= PERF_MAP_LINE_MAX) {
        line->form = LINE_TOO_LONG;
        return true;
    }
    if (!newline && (!available || !lines->finished))
        return false;
    line->length = newline ? (size_t)(newline - text) : available;
    line->oddities = newline ? 0 : LINE_UNTERMINATED;
    lines->offset += line->length + (newline ? 1 : 0);
    lines->count++;
    parse(line);
    return true;
}
