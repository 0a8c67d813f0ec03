#include "profile/report/palette.h"

struct colour colour_of_kind(enum frame_kind kind) {
    static const struct colour colours[FRAME_KINDS] = {
        [FRAME_STUB] = {268, 78, 79},       [FRAME_INTERPRETER] = {50, 88, 66},
        [FRAME_COMPILED] = {128, 46, 64},   [FRAME_INLINED] = {178, 52, 70},
        [FRAME_NATIVE] = {212, 72, 76},     [FRAME_KERNEL] = {24, 92, 70},
        [FRAME_UNNAMED] = {0, 0, 70},       [FRAME_AMBIGUOUS] = {354, 88, 73},
        [FRAME_INCOMPLETE] = {318, 62, 78}, [FRAME_THREAD] = {218, 16, 85},
    };
    return colours[kind];
}

struct colour colour_of_tier(enum tier tier) {
    static const struct colour colours[] = {
        [TIER_BASELINE] = {78, 58, 70},
        [TIER_MIDDLE] = {108, 52, 74},
        [TIER_OPTIMIZING] = {142, 50, 57},
    };
    return colours[tier];
}
