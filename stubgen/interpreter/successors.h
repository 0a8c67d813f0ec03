/* Which bytecodes are likely to follow which, guessed from the class's code and its loops.
 *
 * A processor predicts a conditional branch sooner than an indirect jump with several targets. So a
 * template tests for its likely successors before it jumps through the table. Unlike fusing two
 * bytecodes into one, that still runs each through its own symbol, where probes count it. */
#pragma once

#include "stubgen/interpreter/class.h"

enum {
    MAX_LIKELY_SUCCESSORS = 3
};

enum edge {
    EDGE_NEXT,
    EDGE_TAKEN,
    EDGES,
};

struct java_successors {
    uint64_t weights[EDGES][OPCODE_COUNT][OPCODE_COUNT];
};

struct likely_successors {
    size_t count;
    enum opcode opcodes[MAX_LIKELY_SUCCESSORS]; /* the likeliest first */
};

/* Takes a method that is verified, and not yet rewritten. */
bool stubgen_java_count_successors(struct class_loader *loader, const struct java_method *method);
struct likely_successors stubgen_java_likely_successors(const struct stub_class *loaded,
                                                        enum opcode opcode, enum edge edge);
