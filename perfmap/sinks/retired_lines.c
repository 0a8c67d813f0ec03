#include "perfmap/sinks/retired_lines.h"

/* Meeting a forgotten line costs a rewrite of all live ones, so more of those allow more lines. */
enum {
    ALWAYS_REMEMBERED = 16384,
    LIVE_FOR_ONE_MORE = 8
};

void pm_retired_lines_forget(struct retired_lines *retired, uintptr_t start, uintptr_t end) {
    retired->forgotten_start =
        retired->forgotten_end ? smaller(retired->forgotten_start, start) : start;
    retired->forgotten_end = larger(retired->forgotten_end, end);
}

void pm_retired_lines_forget_all(struct retired_lines *retired) {
    INDEX_EACH (struct retired_line *, line, &retired->lines) {
        pm_retired_lines_forget(retired, line->start, line->start + line->size);
        pm_pool_free(retired->lines.pool, line, sizeof *line);
    }
    pm_index_clear(&retired->lines);
    retired->count = 0;
}

void pm_retired_lines_clear(struct retired_lines *retired) {
    pm_retired_lines_forget_all(retired);
    retired->forgotten_end = 0;
    retired->reused = retired->in_the_way = false;
}

void pm_retired_lines_add(struct retired_lines *retired, const struct symbol *symbol,
                          uint64_t live_symbols) {
    if (retired->count >= ALWAYS_REMEMBERED + live_symbols / LIVE_FOR_ONE_MORE)
        pm_retired_lines_forget_all(retired);
    struct retired_line *line =
        symbol->map_line == LINE_UNKNOWN ? NULL : pool_allocate(retired->lines.pool, sizeof *line);
    if (line && pm_index_insert(&retired->lines, symbol->start, symbol->size, line) == 0) {
        *line = (struct retired_line){symbol->start, symbol->size, symbol->map_line};
        retired->count++;
    } else {
        pm_retired_lines_forget(retired, symbol->start, symbol_end(symbol));
    }
}

bool pm_retired_lines_take(struct retired_lines *retired, uintptr_t start, uintptr_t end,
                           struct retired_line *out) {
    struct retired_line *line = pm_index_floor(&retired->lines, end - 1).value;
    if (!line || line->start + line->size <= start)
        return false;
    *out = *line;
    pm_index_remove(&retired->lines, line->start);
    pm_pool_free(retired->lines.pool, line, sizeof *line);
    retired->count--;
    return true;
}
