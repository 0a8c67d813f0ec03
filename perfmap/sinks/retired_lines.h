/*
 * The perf map's lines for retired code. Each stays until its addresses are used again, and then
 * it is voided: it becomes one byte at address 0. So that memory stays flat, the place of an old
 * one is forgotten, and only its addresses are kept, roughly.
 */
#pragma once

#include "perfmap/base/coarse_ranges.h"
#include "perfmap/files/log_file.h"
#include "perfmap/registry.h"

/* What a symbol's `map_line` holds in place of an offset. */
#define LINE_NONE UINT32_MAX
#define LINE_TOO_FAR (UINT32_MAX - 1)

struct retired_lines {
    struct log_file *map;
    struct address_index lines;
    size_t count;
    size_t recalled; /* the count after the latest recall */
    struct coarse_ranges forgotten;
    bool reused;     /* new code has lain where retired code did */
    bool in_the_way; /* new code may overlap a forgotten line */
};

void pm_retired_lines_add(struct retired_lines *retired, const struct symbol *symbol,
                          uint64_t live_symbols);
/* Voids the remembered lines that new code overlaps, and sets `in_the_way` for forgotten ones. */
int pm_retired_lines_make_way(struct retired_lines *retired, const struct symbol *symbol);
void pm_retired_lines_forget_all(struct retired_lines *retired);
/* Finds the forgotten lines in the file again, and voids those that live code overlaps. */
int pm_retired_lines_recall(struct retired_lines *retired, const struct registry *registry);
/* For when the file has none of them any more. */
void pm_retired_lines_clear(struct retired_lines *retired);
