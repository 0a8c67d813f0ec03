/* The script of a function: its name, and the line of a position in it. */
#pragma once

#include "v8/agent/heap.h"

struct script {
    char *file; /* for free; NULL if it has no name, or if its lines are unknown */
    const tagged *line_ends;
    size_t line_count;
    int32_t line_offset;
    size_t latest; /* the index of the line that was last asked for */
};

/* `name` is what V8 calls the function's code. */
struct script script_of(tagged function, const char *name);

/* 0 if unknown. */
uint32_t script_line(struct script *script, int32_t position);
