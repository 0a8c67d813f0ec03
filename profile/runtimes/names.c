#include "profile/runtimes/names.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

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

enum frame_kind frame_kind_of_native(const char *name) {
    /* V8 embeds its interpreter and stubs in the program. */
    return g_str_has_prefix(name, "Builtins_") ? frame_kind_from_name(name, FRAME_NATIVE)
                                               : FRAME_NATIVE;
}

enum frame_kind frame_kind_of_foreign(const char *name, bool in_jvm) {
    /* CPython's trampolines each stand for a function that the interpreter runs. */
    if (g_str_has_prefix(name, "py::"))
        return FRAME_INTERPRETER;
    /* Every spelling of a Java method has a class: "A.run", "LA;::run" or "LA;run()V". */
    if (in_jvm && !strpbrk(name, ".;"))
        return frame_kind_from_name(name, FRAME_STUB);
    if (g_str_has_prefix(name, "Generate") && g_str_has_suffix(name, "Stub"))
        return FRAME_STUB; /* .NET */
    return frame_kind_of_generated(name);
}

enum tier tier_of_symbol(const char *name) {
    const char *java = g_strrstr(name, " [tier ");
    if (java)
        return java[strlen(" [tier ")] == '4' ? TIER_OPTIMIZING : TIER_BASELINE;
    if (!g_str_has_prefix(name, "JS:") && !g_str_has_prefix(name, "LazyCompile:"))
        return TIER_UNKNOWN;
    switch (strchr(name, ':')[1]) {
    case '~':
        return TIER_INTERPRETER;
    case '^':
        return TIER_BASELINE;
    case '+':
        return TIER_MIDDLE;
    case '*':
        return TIER_OPTIMIZING;
    default:
        return TIER_UNKNOWN;
    }
}
