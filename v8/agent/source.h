/* The lines of bytecode and of optimized code, and the functions that are inlined into the latter.
 */
#pragma once

#include <stubscope/perfmap.h>

#include "perfmap/base/vector.h"
#include "v8/agent/script.h"

/* The compiled function, or one call that was inlined into it. */
struct scope {
    char *name; /* NULL in the first, and where it is unknown */
    struct script script;
    struct scope *caller;
    int32_t call_position;
    uint32_t depth;
    size_t range; /* its latest place in `inlines`, plus 1 */
};

struct source {
    VECTOR(struct perfmap_line) lines;
    VECTOR(struct perfmap_inline) inlines;
    VECTOR(struct perfmap_frame_step) steps;
    VECTOR(struct scope) scopes; /* they own the strings */
    struct perfmap_line last_line;
};

/* Where V8's tables make no sense, these give nothing. */
struct source source_of_bytecode(const struct perfmap_symbol *symbol, tagged bytecode,
                                 tagged function);
struct source source_of_code(const struct perfmap_symbol *symbol, tagged code, tagged function);

void source_free(struct source *source);
