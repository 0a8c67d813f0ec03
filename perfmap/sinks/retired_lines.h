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
    size_t read_back; /* the count after the latest read-back */
    struct coarse_ranges forgotten;
    bool reused;             /* new code has reused an address */
    bool overlaps_forgotten; /* new code may overlap a forgotten line */
};

void pm_retired_lines_add(struct retired_lines *retired, const struct symbol *symbol,
                          uint64_t live_symbols);
/* Voids the remembered lines that new code overlaps, and sets `overlaps_forgotten` for forgotten
 * ones. */
int pm_retired_lines_void_overlaps(struct retired_lines *retired, const struct symbol *symbol);
void pm_retired_lines_forget_all(struct retired_lines *retired);
/* Finds the forgotten lines in the file again, and voids those that live code overlaps. */
int pm_retired_lines_read_back(struct retired_lines *retired, const struct registry *registry);
/* For when the file has none of them any more. */
void pm_retired_lines_clear(struct retired_lines *retired);
