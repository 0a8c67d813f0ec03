#include "profile/stacks/frame.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

const char *frame_kind_name(enum frame_kind kind) {
    static const char *const names[FRAME_KINDS] = {
        [FRAME_STUB] = "stub",         [FRAME_INTERPRETER] = "interpreter",
        [FRAME_COMPILED] = "compiled", [FRAME_INLINED] = "inlined",
        [FRAME_NATIVE] = "native",     [FRAME_KERNEL] = "kernel",
        [FRAME_UNNAMED] = "unnamed",   [FRAME_AMBIGUOUS] = "ambiguous",
        [FRAME_THREAD] = "thread",
    };
    return names[kind];
}

struct naming_rule {
    const char *pattern;
    enum frame_kind kind;
};

/* The first match wins. */
static const struct naming_rule rules[] = {
    /* Ours, and HotSpot's */
    {"Interpreter", FRAME_INTERPRETER},
    {"Interpreter::*", FRAME_INTERPRETER},
    {"StubRoutines*", FRAME_STUB},
    {"SharedRuntime::*_blob", FRAME_STUB},
    {"call_stub", FRAME_STUB},
    {"I2C/C2I adapters*", FRAME_STUB},
    {"[iv]table stub*", FRAME_STUB},
    {"[iv]table chunks", FRAME_STUB},
    {"L*;::*", FRAME_COMPILED},
    /* V8 */
    {"JS:~*", FRAME_INTERPRETER},
    {"JS:[!:]*", FRAME_COMPILED},
    {"LazyCompile:*", FRAME_COMPILED},
    {"RegExp:[!:]*", FRAME_COMPILED},
    {"InterpretedFunction:*", FRAME_INTERPRETER},
    {"BytecodeHandler:*", FRAME_INTERPRETER},
    {"Builtin:Interpreter*", FRAME_INTERPRETER},
    {"Builtins_Interpreter*", FRAME_INTERPRETER},
    {"Builtin:[!:]*", FRAME_STUB},
    {"Builtins_*", FRAME_STUB},
    {"Stub:[!:]*", FRAME_STUB},
    /* CPython's trampolines, .NET and Erlang */
    {"py::*:*.py", FRAME_INTERPRETER},
    {"stub<*", FRAME_STUB},
    {"$global::*", FRAME_STUB},
};

enum frame_kind frame_kind_from_name(const char *name, enum frame_kind otherwise) {
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        const char *pattern = rules[i].pattern;
        if ((*pattern == *name || *pattern == '[') && fnmatch(pattern, name, 0) == 0)
            return rules[i].kind;
    }
    return otherwise;
}

enum frame_kind frame_kind_of_generated(const char *name) {
    return frame_kind_from_name(name, FRAME_COMPILED);
}

static bool begins_with_class(const char *name) {
    size_t length = strcspn(name, " :<>(");
    return length > 0 && g_str_has_prefix(name + length, "::");
}

bool frame_name_lists_inlined_calls(const char *name) {
    const char *arrow = strstr(name, "->");
    return arrow && begins_with_class(name) && begins_with_class(arrow + strlen("->"));
}
