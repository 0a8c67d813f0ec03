#include "profile/model/location.h"

const char *frame_kind_name(enum frame_kind kind) {
    static const char *const names[FRAME_KINDS] = {
        [FRAME_STUB] = "stub",
        [FRAME_INTERPRETER] = "interpreter",
        [FRAME_COMPILED] = "compiled",
        [FRAME_INLINED] = "inlined",
        [FRAME_NATIVE] = "native",
        [FRAME_KERNEL] = "kernel",
        [FRAME_UNNAMED] = "unnamed",
        [FRAME_AMBIGUOUS] = "ambiguous",
        [FRAME_INCOMPLETE] = "incomplete",
        [FRAME_THREAD] = "thread",
    };
    return names[kind];
}
