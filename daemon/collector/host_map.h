/* A container's perf map on the host. Lines gather from the start, because a process may be gone
 * before the file is made. As in the library's own map, a line lasts until its addresses are used
 * again, and then it becomes one byte at address 0: readers disagree on which of two lines wins. */
#pragma once

#include "profile/model/code_table.h"

/* It has no room until it is given a limit. `after_another` says that it replaces one with history.
 */
struct host_map *host_map_new(bool after_another);
void host_map_free(struct host_map *map);

/* For the file, and for its memory. Beyond it new code still voids old lines, but gets none. */
void host_map_set_limit(struct host_map *map, size_t max_bytes);
/* Whether it has left code out that a new map of the `live` symbols would have room for. */
bool host_map_is_clogged(const struct host_map *map, size_t live);

void host_map_add(struct host_map *map, const struct code_symbol *symbol);
void host_map_void(struct host_map *map, const struct code_symbol *symbol);

/* Takes the descriptor of an empty file. */
void host_map_set_file(struct host_map *map, int fd);
bool host_map_has_file(const struct host_map *map);

/* After a failure, which sets errno, the file is empty and the map must be freed. */
bool host_map_flush(struct host_map *map);

size_t host_map_memory(const struct host_map *map);
