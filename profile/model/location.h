/* A place in the code, and the functions that it belongs to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/model/cause.h"

enum frame_kind {
    FRAME_STUB,
    FRAME_INTERPRETER,
    FRAME_COMPILED,
    FRAME_INLINED,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_UNNAMED,    /* "[unknown]", or "[FILE]" where the file is known */
    FRAME_AMBIGUOUS,  /* the name begins "[ambiguous", since not every format has kinds */
    FRAME_INCOMPLETE, /* stands for the callers that could not be found */
    FRAME_THREAD,     /* the root of a stack */
};
#define FRAME_KINDS (FRAME_THREAD + 1)

#define UNKNOWN_FRAME_NAME "[unknown]"
#define INCOMPLETE_FRAME_NAME "[incomplete]"
#define PREEMPTED_FRAME_NAME "[preempted]"
#define AMBIGUOUS_FRAME_PREFIX "[ambiguous"
#define INLINED_SUFFIX " [inlined]" /* with --tiers */

const char *frame_kind_name(enum frame_kind kind);

/* A C compiler inlines too, so an inlined function only may be. */
static inline bool frame_kind_is_generated(enum frame_kind kind) {
    return kind <= FRAME_INLINED;
}

/* Which of a runtime's compilers made the code. */
enum tier {
    TIER_UNKNOWN,
    TIER_INTERPRETER,
    TIER_BASELINE,   /* C1, Sparkplug */
    TIER_MIDDLE,     /* Maglev */
    TIER_OPTIMIZING, /* C2, TurboFan */
};

/* Both count from 0, in the order of first use. */
typedef uint32_t function_id;
typedef uint32_t location_id;

/* A compiled version of a function, in profile/model/code_version.h. They count from 1. */
typedef uint32_t version_id;
#define NO_VERSION ((version_id)0)

/* Both strings are UTF-8 without control characters. */
struct function {
    const char *name;   /* in reports, which merge the functions of one name */
    const char *symbol; /* as its runtime or its file spells it */
    enum frame_kind kind;
};

struct frame {
    function_id function;
    uint32_t line;    /* 0 if unknown */
    const char *file; /* of the source; NULL if unknown */
};

struct location {
    /* In a mapped file, the offset there, which all processes share. 0 where only text named it. */
    uint64_t address;
    const char *module; /* the file that gave the name, or should have; NULL if there is none */
    enum tier tier;
    enum cause cause; /* why it has no name, or several */
    version_id version;
    uint32_t frame_count;
    const struct frame *frames; /* at least one: the innermost, then those it is inlined into */
};
