/* Reads bytes in small steps into a small table, asks about all that it holds, and checks them. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/check/check.h"
#include "profile/formats/jitdump_reader.h"
#include "profile/formats/journal_detail.h"
#include "profile/formats/journal_interpreters.h"
#include "profile/formats/journal_reader.h"
#include "tests/published/builders.h"
#include "tests/support/fuzz.h"

#define SMALL_TABLE 2000
#define SMALL_BUDGET 100

static inline void ask_journal(const struct code_reader *reader, const struct code_symbol *symbol) {
    struct probe_point point;
    if (journal_probe_point(reader, symbol, &point) &&
        (strchr(point.image->name, '/') || strlen(point.symbol) > UINT16_MAX))
        abort();
    struct source_frame frames[JOURNAL_FRAMES_MAX];
    for (size_t i = journal_frames_at(symbol, symbol->span.address + 16, frames); i-- > 0;)
        if ((frames[i].name != symbol->symbol && strlen(frames[i].name) >= symbol->detail_size) ||
            (frames[i].file && strlen(frames[i].file) >= symbol->detail_size))
            abort();
}

static inline void ask_jitdump(const struct code_reader *reader, const struct code_symbol *symbol) {
    uint32_t line;
    uint8_t code[4];
    g_free(jitdump_read_line(reader, symbol, symbol->span.address, &line));
    if (jitdump_read_code(reader, symbol, symbol->span.address, code, sizeof code) >
        symbol->span.size)
        abort();
}

static inline void ask_rules(enum code_format format, const struct code_symbol *symbol) {
    struct unwind_rules rules;
    bool found = format == CODE_FORMAT_JOURNAL
                     ? journal_unwind_rules(symbol, &rules)
                     : format == CODE_FORMAT_JITDUMP && jitdump_unwind_rules(symbol, &rules);
    if (found &&
        rules.program + rules.program_size > code_symbol_detail(symbol) + symbol->detail_size)
        abort();
}

static inline void ask_functions(const struct code_table *functions) {
    for (const struct code_symbol *function = code_table_next(functions, 0); function;
         function = code_table_next(functions, function->span.address + function->span.size)) {
        const uint64_t positions[] = {64, function->span.address};
        for (size_t i = 0; i < G_N_ELEMENTS(positions); i++) {
            const char *file;
            uint32_t line;
            if (code_function_line(function, positions[i], &file, &line) && file &&
                strlen(file) >= function->detail_size)
                abort();
        }
    }
}

static inline int fuzz_reader(enum code_format format, const uint8_t *data, size_t size) {
    int fd = file_with(data, size);
    g_autoptr(CodeTable) table = code_table_new(SMALL_TABLE);
    g_autoptr(CodeTable) functions = code_table_new(SMALL_TABLE);
    g_autoptr(CodeReader) reader = code_reader_new(format, fd, table);
    reader->reads_frames = reader->reads_stacks = true;
    reader->functions = functions;
    while (code_reader_read(reader, SMALL_BUDGET, NULL) == READ_MORE)
        continue;
    code_reader_finish(reader, NULL);
    for (const struct code_symbol *symbol = code_table_next(table, 0); symbol;
         symbol = code_table_next(table, symbol->span.address + symbol->span.size)) {
        if (code_table_find(table, symbol->span.address, symbol->span.since) != symbol ||
            !code_table_live_during(table, symbol->span.address, ALL_TIME).first ||
            strlen(code_symbol_name(symbol)) > size)
            abort();
        if (format == CODE_FORMAT_JOURNAL)
            ask_journal(reader, symbol);
        if (format == CODE_FORMAT_JITDUMP)
            ask_jitdump(reader, symbol);
        ask_rules(format, symbol);
    }
    ask_functions(functions);
    if (code_table_usage(table).bytes > SMALL_TABLE)
        abort();
    if (format != CODE_FORMAT_JOURNAL)
        check_report_free(check_contents(fd, format, NULL));
    return 0;
}
