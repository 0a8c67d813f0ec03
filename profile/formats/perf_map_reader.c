/* A map has no times. Line numbers stand in for them, which keeps every entry in the table. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "profile/formats/code_reader.h"
#include "profile/formats/perf_map_lines.h"
#include "profile/formats/pypy_log.h"
#include "profile/runtimes/names.h"

static void join_continuations(struct perf_map_lines *lines, GString *name) {
    while (name->len < PERF_MAP_LINE_MAX && name_is_unfinished(name->str)) {
        struct perf_map_lines ahead = *lines;
        struct perf_map_line line;
        if (!perf_map_next_line(&ahead, &line) || line.form != LINE_MALFORMED)
            return;
        g_string_append_c(name, '\n');
        g_string_append_len(name, line.text, (gssize)line.length);
        *lines = ahead;
    }
}

static void load_entry(struct code_reader *reader, struct perf_map_lines *lines,
                       const struct perf_map_line *line, GString *name) {
    g_string_append_len(g_string_truncate(name, 0), line->text, (gssize)line->length);
    join_continuations(lines, name);
    while (name->len && g_ascii_isspace(name->str[name->len - 1]))
        g_string_truncate(name, name->len - 1);
    reader_load(reader, &(struct code_load){.address = line->address,
                                            .size = line->size,
                                            .time = line->number,
                                            .index = (uint32_t)line->number,
                                            .symbol = name->str,
                                            .symbol_length = name->len});
}

enum read_result read_perf_map(struct code_reader *reader, uint64_t stop, GError **error) {
    struct perf_map_lines lines = {&reader->window, reader->progress.offset, reader->lines,
                                   reader->finished};
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) converted = g_string_new(NULL);
    reader->progress.untimed = true;
    for (struct perf_map_line line; perf_map_next_line(&lines, &line);) {
        if (line.form == LINE_TOO_LONG) {
            fail_with(error, ERROR_LIMIT, "line %" PRIu64 " is longer than 1 MiB", line.number);
            return READ_FAILED;
        }
        reader->is_pypy_log |= pypy_log_begins(&line);
        if (reader->is_pypy_log && line.form == LINE_MALFORMED)
            pypy_log_convert(&line, lines, converted);
        if (line.form == LINE_ENTRY)
            load_entry(reader, &lines, &line, name);
        else if (line.form == LINE_MALFORMED)
            reader_skip(reader, line.number);
        else if (line.form == LINE_VOID && !reader->progress.first_void)
            reader->progress.first_void = line.number;
        reader->progress.no_newline = line.form == LINE_ENTRY && line.oddities & LINE_UNTERMINATED;
        reader->progress.offset = lines.offset;
        reader->lines = lines.count;
        if (lines.offset > stop)
            return READ_MORE;
    }
    reader->progress.cut_short = lines.offset < reader->file_size;
    return READ_CAUGHT_UP;
}
