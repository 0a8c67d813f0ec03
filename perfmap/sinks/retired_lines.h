/* The perf map's lines for retired code. So that memory stays flat, old ones merge into one range.
 */
#pragma once

#include "perfmap/base/address_index.h"
#include "perfmap/symbol.h"

#define LINE_UNKNOWN UINT32_MAX

struct retired_line {
    uintptr_t start;
    uint32_t size;
    uint32_t offset;
};

struct retired_lines {
    struct address_index lines;
    size_t count;
    uintptr_t forgotten_start, forgotten_end; /* an end of 0 means that none was */
    bool reused;                              /* new code has lain where retired code did */
    bool in_the_way;                          /* new code may overlap a forgotten line */
};

void pm_retired_lines_add(struct retired_lines *retired, const struct symbol *symbol,
                          uint64_t live_symbols);
/* Removes one line that overlaps the range, if there is one. */
bool pm_retired_lines_take(struct retired_lines *retired, uintptr_t start, uintptr_t end,
                           struct retired_line *out);
void pm_retired_lines_forget(struct retired_lines *retired, uintptr_t start, uintptr_t end);
void pm_retired_lines_forget_all(struct retired_lines *retired);
/* For when the file has none of them any more. */
void pm_retired_lines_clear(struct retired_lines *retired);

static inline bool pm_retired_lines_may_cover(const struct retired_lines *retired, uintptr_t start,
                                              uintptr_t end) {
    return start < retired->forgotten_end && end > retired->forgotten_start;
}
