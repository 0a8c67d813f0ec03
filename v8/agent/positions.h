/* V8's tables of source positions. */
#pragma once

#include "v8/agent/heap.h"

/* V8's SourcePosition. Its numbers count from 1, and 0 is none. */
struct position {
    uint64_t is_external : 1, in_script : 30, inlining : 16;
};

struct position_entry {
    uint32_t offset; /* in the code */
    struct position position;
};

/* A vector, whose items the caller frees. */
struct position_table {
    struct position_entry *items;
    size_t count, capacity;
};

/* Empty unless the word points to an array of bytes. */
struct position_table positions_read(tagged table);

/* Those of its bytecode, at the offsets of baseline code. Empty unless the two agree to the end. */
struct position_table positions_of_baseline(tagged code, tagged bytecode);
