/* What a journal says of interpreters: where their frames name a function, and those functions. */
#pragma once

#include <stubscope/perfmap.h>

#include "profile/formats/journal_records.h"

#define INTERPRETER_RANGES_MAX (1 << 18)

struct interpreter_range {
    struct span span;
    uint64_t ended; /* it holds only before this time, which is TIME_NEVER for most */
    struct perfmap_word function;
    struct perfmap_word position;
    uint32_t flags; /* enum perfmap_interpreter_flag bits */
};

/* For a record of one of the three types. False if it is damaged. */
bool journal_apply_interpreter_record(const struct journal_record *record);

/* Ends all ranges and functions just after the last record, since what followed it is lost. */
void journal_end_interpreters(struct code_reader *reader);

/* The source of a function at a position, unless it has none there. The file's name lasts as long
 * as the function's symbol. */
bool code_function_line(const struct code_symbol *function, uint64_t position, const char **file,
                        uint32_t *line);
