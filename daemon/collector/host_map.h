/* A container's perf map on the host. Lines are buffered from the start, because a process may be
 * gone before the file is made. A line lasts until its addresses are used again. */
#pragma once

#include "profile/code/process_code.h"

enum host_map_state {
    MAP_NEEDS_FILE,
    MAP_AWAITS_FILE, /* from the helper */
    MAP_OPEN,
    MAP_ABANDONED,
};

struct host_map {
    enum host_map_state state;
    int fd;
    bool had_file;  /* we made the file at its path, and may replace it */
    bool live_only; /* loads were missed, so retired code's addresses may be other code's */
    size_t limit;   /* for the file, and for the memory; past it, new code gets no line */
    size_t written;
    GString *buffer;
    struct code_table *lines; /* without names; an index is an offset in the file */
    size_t line_count;        /* void ones too */
    bool overflowed;
    int write_error;
};

void host_map_init(struct host_map *map);
/* Frees its memory, and leaves the file as it is. After that, the other functions do nothing. */
void host_map_abandon(struct host_map *map);

void host_map_update(struct host_map *map, enum code_event event, const struct code_symbol *symbol);

/* Takes the descriptor of an empty file. */
void host_map_set_file(struct host_map *map, int fd);
/* If the file cannot be written, this empties it and abandons the map. `pid` is for the log. */
void host_map_flush(struct host_map *map, pid_t pid);

bool host_map_needs_rewrite(const struct host_map *map, size_t live_symbols, bool missed_loads);
/* Begins a new file with the live code. No job may be making one. */
void host_map_rewrite(struct host_map *map, struct process_code *code, bool missed_loads);

size_t host_map_memory(const struct host_map *map);
