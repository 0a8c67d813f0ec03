/* For an agent that leaves a process which runs on. */
#pragma once

#include <stubscope/perfmap.h>

/* Removes the library's files, but for those that another writer shares, and closes the handle,
 * which must be the only one. */
void pm_discard(struct perfmap *map);

/* For installed code that another thread may read at any time: when its image goes, zeros take its
 * place for good. */
void pm_keep_readable(struct perfmap *map, const void *code);
