/*
 *     [225ed697dd35] {jit-backend-addr
 *     Loop 1 (work;/app/main.py:1-2~#8 FOR_ITER) has address 0x7f1b to 0x7f70 (bootstrap 0x7e90)
 *            gc table: 0x7e20
 *            function: 0x7e90          or, in a bridge, "jump target"
 *              resops: 0x7f1b
 *            failures: 0x7f70
 *                 end: 0x7fd3
 */
#include "profile/formats/pypy_log.h"

#include <string.h>

#define SECTION "] {jit-backend-addr"
#define LINES_PER_ENTRY 5

bool pypy_log_begins(const struct perf_map_line *line) {
    return line->number == 1 && line->form == LINE_MALFORMED &&
           memmem(line->text, line->length, SECTION, strlen(SECTION));
}

static void take_address(const char *text, const char *label, uint64_t *address) {
    const char *found = strstr(text, label);
    if (found)
        *address = g_ascii_strtoull(found + strlen(label), NULL, 16);
}

/* "FUNCTION FILE:FIRST-LINE", which all loops of a function share. A bridge is the other side of a
 * branch in some loop, and the log does not say in which. */
static void set_name(GString *name, const char *text) {
    const char *open = g_str_has_prefix(text, "Loop ") ? strchr(text, '(') : NULL;
    const char *close = open ? g_strrstr(open, ") has address") : NULL;
    if (!close || close == open + 1) {
        g_string_assign(name, close ? "PyPy loop" : "PyPy bridge");
        return;
    }
    const char *position = g_strrstr_len(open, close - open, "~#");
    const char *end = position ? memrchr(open, '-', (size_t)(position - open)) : NULL;
    g_string_append_len(g_string_truncate(name, 0), open + 1, (end ?: close) - open - 1);
    g_string_replace(name, ";", " ", 1);
}

void pypy_log_convert(struct perf_map_line *line, struct perf_map_lines ahead, GString *name) {
    g_autofree char *text = g_strndup(line->text, line->length);
    const char *range = g_strrstr(text, " has address ");
    uint64_t start = 0, end = 0;
    if (range) {
        take_address(range, "address ", &start);
        take_address(range, " to ", &end);
        take_address(range, "bootstrap ", &start);
        set_name(name, text);
    }
    struct perf_map_line next;
    for (int i = 0; range && i < LINES_PER_ENTRY && perf_map_next_line(&ahead, &next); i++) {
        g_autofree char *field = g_strndup(next.text, next.length);
        take_address(field, "  end: ", &end);
    }
    *line = (struct perf_map_line){start < end ? LINE_ENTRY : LINE_BLANK,
                                   .number = line->number,
                                   start,
                                   end - start,
                                   name->str,
                                   name->len};
}
