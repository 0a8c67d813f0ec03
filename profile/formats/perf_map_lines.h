/* Splits a perf map into lines, and says how each departs from "START SIZE name\n". */
#pragma once

#include "profile/formats/file_window.h"

#define PERF_MAP_LINE_MAX ((size_t)1024 * 1024)

enum line_oddity {
    LINE_BYTE_ORDER_MARK = 1 << 0,
    LINE_HEX_PREFIX = 1 << 1,
    LINE_EXTRA_SPACE = 1 << 2,
    LINE_CRLF = 1 << 3,
    LINE_UNTERMINATED = 1 << 4,
};

enum line_form {
    LINE_ENTRY,
    LINE_VOID, /* at most a byte at address 0: its writer has reused its addresses */
    LINE_BLANK,
    LINE_MALFORMED,
    LINE_TOO_LONG, /* reading ends here */
};

struct perf_map_line {
    enum line_form form;
    unsigned oddities;
    uint64_t number; /* from 1 */
    uint64_t address;
    uint64_t size;
    /* An entry's name, or all of another line. Not terminated; valid until the next call. */
    const char *text;
    size_t length;
};

/* To start at the top, set `window` and leave the rest zero. */
struct perf_map_lines {
    struct file_window *window;
    uint64_t offset;
    uint64_t count;
    bool finished; /* nobody is writing, so a last line without a newline counts */
};

/* False at the end. */
bool perf_map_next_line(struct perf_map_lines *lines, struct perf_map_line *line);
