/* One box of a flame graph: a name, and what kind of code it is. */
#pragma once

#include <stdbool.h>

enum frame_kind {
    FRAME_STUB,
    FRAME_INTERPRETER,
    FRAME_COMPILED,
    FRAME_INLINED,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_UNNAMED,   /* "[unknown]", or "[FILE]" where the file is known */
    FRAME_AMBIGUOUS, /* the name begins "[ambiguous", since not every format has kinds */
    FRAME_THREAD,    /* the root of a stack */
};
#define FRAME_KINDS (FRAME_THREAD + 1)

#define UNKNOWN_FRAME_NAME "[unknown]"
#define AMBIGUOUS_FRAME_PREFIX "[ambiguous"

struct frame {
    const char *name; /* UTF-8 without control characters */
    enum frame_kind kind;
};

const char *frame_kind_name(enum frame_kind kind);

/* Stub or interpreter where a runtime's way of naming says so, as in "StubRoutines::call_stub" or
 * "Interpreter::iadd"; compiled where it marks a method, as in "JS:*main"; else `otherwise`. */
enum frame_kind frame_kind_from_name(const char *name, enum frame_kind otherwise);

/* The same for code that is known to be generated: compiled, unless the name says more. */
enum frame_kind frame_kind_of_generated(const char *name);

/* Whether the name is perf-map-agent's "Outer::run->Inner::get", in which "->" parts the frames. */
bool frame_name_lists_inlined_calls(const char *name);
