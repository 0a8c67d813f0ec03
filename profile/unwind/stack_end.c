#include "profile/unwind/stack_end.h"

#include <stddef.h>

static const struct {
    const char *text;
    const char *remedy;
} causes[STACK_END_COUNT] = {
    [STACK_NO_TABLE] = {"native code has no unwind table and no frame pointer",
                        "build it with -fasynchronous-unwind-tables, or install its debug file"},
    [STACK_NO_FILE] = {"a program or library is gone or has changed, and its unwind table with it",
                       "put back the file that was recorded"},
    [STACK_NO_RULES] = {"generated code has no unwind rules and no sure frame pointer",
                        "have its JIT publish them with the code"},
    [STACK_NO_AGENT] = {"a JVM did not describe its frames",
                        "start it with -agentpath:$(stubscope agent java)"},
    [STACK_CALLER_LOST] = {"the runtime says that this code's caller cannot be found", NULL},
    [STACK_BAD_RULES] = {"unwind rules led to no caller",
                         "if the code is hand-written, check its CFI directives"},
    [STACK_SWITCHED] =
        {"the callers are on another stack, as below a coroutine or a signal handler",
         "build with -fno-omit-frame-pointer"},
    [STACK_NOT_MAPPED] = {"the recording lacks the mapping of the code",
                          "if events were lost, record at a lower rate"},
    [STACK_TOO_DEEP] = {"the stack is larger than the part that was copied",
                        "build with -fno-omit-frame-pointer; give perf --call-graph dwarf,65528"},
    [STACK_CHAIN_CUT] = {"the kernel cut its chain of frame pointers",
                         "raise kernel.perf_event_max_stack"},
    [STACK_NOT_COPIED] =
        {"the kernel could not copy the stack, as during an exec or past an unused page", NULL},
    [STACK_32_BIT] = {"32-bit code is not unwound, and its frame pointers may skip callers",
                      "build it with -fno-omit-frame-pointer"},
    [STACK_NOT_TAKEN] = {"among many context switches, no wait of that length had its stack taken",
                         "record for longer, or raise -F"},
};

const char *stack_end_text(enum stack_end end) {
    return causes[end].text;
}

const char *stack_end_remedy(enum stack_end end, bool under_record) {
    if (end == STACK_TOO_DEEP && under_record)
        return "build with -fno-omit-frame-pointer";
    return causes[end].remedy;
}
