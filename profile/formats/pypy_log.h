/* PyPy writes no perf map, but PYPYLOG=jit-backend-addr:/tmp/perf-%d.map puts its log of compiled
 * code in a map's place. */
#pragma once

#include "profile/formats/perf_map_lines.h"

bool pypy_log_begins(const struct perf_map_line *line);

/* If the line announces code, makes it an entry whose text is in `name`; otherwise a blank line.
 * `ahead` has the lines behind it. */
void pypy_log_convert(struct perf_map_line *line, struct perf_map_lines ahead, GString *name);
