/* The library methods that the interpreter supplies itself. */
#pragma once

#include <stubscope/stub_routines.h>

enum intrinsic_kind {
    INTRINSIC_SQRT,
    INTRINSIC_ABS,
    INTRINSIC_MIN,
    INTRINSIC_MAX,
    INTRINSIC_ARRAYCOPY,
    INTRINSIC_FILL,
    INTRINSIC_FILL_RANGE,
};

struct java_intrinsic {
    const char *class_name;
    const char *name;
    const char *descriptor;
    const char *codelet;
    enum intrinsic_kind kind;
    enum stub_type type; /* of the operands, or of the elements */
};

enum {
    INTRINSIC_COUNT = 30
};

extern const struct java_intrinsic stubgen_java_intrinsics[INTRINSIC_COUNT];
