/* HotSpot publishes through our agent, which is named at its start or attached later. */
#include <string.h>

#include "profile/runtimes/java_agent.h"
#include "profile/runtimes/java_options.h"

#define TIER_PREFIX " [tier "

/* Our agent's names, which libstubgen shares, then jcmd's and perf-map-agent's. */
static const struct kind_rule kinds[] = {
    {"Interpreter", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"Interpreter::*", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"StubRoutines*", FRAME_STUB, FROM_ANYWHERE},
    {"SharedRuntime::*_blob", FRAME_STUB, FROM_ANYWHERE},
    {"call_stub", FRAME_STUB, FROM_ANYWHERE},
    {"I2C/C2I adapters*", FRAME_STUB, FROM_ANYWHERE},
    {"itable stub*", FRAME_STUB, FROM_ANYWHERE},
    {"vtable stub*", FRAME_STUB, FROM_ANYWHERE},
    {"itable chunks", FRAME_STUB, FROM_ANYWHERE},
    {"vtable chunks", FRAME_STUB, FROM_ANYWHERE},
    {"L*;::*", FRAME_COMPILED, FROM_ANYWHERE},
    {0},
};

/* Every spelling of a method has a class: "A.run", "LA;::run" or "LA;run()V". */
bool may_be_java_method(const char *name) {
    return strpbrk(name, ".;");
}

/* "java.util.HashMap.get", or async-profiler's "java/util/HashMap.get". Unlike in Go's
 * "sync.Mutex.Lock" and gcc's "Init.part.0", the class is capitalized and the method is not. */
bool looks_like_java_method(const char *name) {
    const char *end = name + strcspn(name, "( :"), *method = behind_last('.', name, end);
    if (method == name || !(g_ascii_islower(*method) || *method == '<') ||
        g_str_has_prefix(end, "::") || strcmp(method, "cold") == 0)
        return false;
    const char *class = behind_last('/', behind_last('.', name, method - 1), method);
    return g_ascii_isupper(*class) || memchr(name, '$', (size_t)(end - name));
}

char *without_class_numbers(const char *name) {
    static GRegex *numbers;
    if (!strpbrk(name, "$/") && !strstr(name, "Accessor"))
        return g_strdup(name);
    /* Up to JDK 11, a hidden class ends in its hash code, and later in its address. */
    if (!numbers)
        numbers = g_regex_new("(?:(?<=\\$\\$Lambda)(?:\\$\\d+)?[/.](?:0x)?[0-9a-f]+"
                              "|(?<=\\$\\$Lambda)\\$\\d+"
                              "|(?<=MH|Invoker)/\\d+|[/.]0x[0-9a-f]{16}"
                              "|(?<=^\\$Proxy|[./]\\$Proxy|^jdk[./]proxy)\\d+"
                              "|(?<=GeneratedMethodAccessor|ConstructorAccessor)\\d+"
                              /* Libraries append a hash or random letters to their proxies. */
                              "|(?<=CGLIB|ByGuice)\\$\\$[0-9a-f]{5,}"
                              "|(?<=\\$ByteBuddy|\\$HibernateProxy|\\$MockitoMock)\\$\\w{8,10})"
                              "(?=[.;]|/\\$Proxy|/0x)",
                              G_REGEX_OPTIMIZE | G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(numbers, name, -1, 0, "", 0, NULL) ?: g_strdup(name);
}

static bool begins_with_class(const char *name) {
    size_t length = strcspn(name, " :<>(");
    return length > 0 && g_str_has_prefix(name + length, "::");
}

bool frame_name_lists_inlined_calls(const char *name) {
    const char *arrow = strstr(name, INLINED_CALL_SEPARATOR);
    return arrow && begins_with_class(name) &&
           begins_with_class(arrow + strlen(INLINED_CALL_SEPARATOR));
}

bool name_includes_semicolon(const char *name, const char *semicolon) {
    return *name == 'L' && name[strcspn(name, ";: .")] == ';' && g_str_has_prefix(semicolon, ";::");
}

/* "package.Class.method", with "(int, long)" if it is overloaded, and from the agent " [tier 4]",
 * " [tier 4, OSR]" or " [native]". */
static bool parse(const char *symbol, struct parsed_name *name) {
    /* A lead-in runs on into the bytecode of the same name. */
    name->needs_group = g_str_has_prefix(symbol, "InterpreterLeadIn::");
    const char *space = strchr(symbol, ' ');
    const char *tier = space ? strstr(space, TIER_PREFIX) : NULL;
    if (tier) {
        name->function_end = tier;
        name->tier = tier[strlen(TIER_PREFIX)] == '4' ? TIER_OPTIMIZING : TIER_BASELINE;
        name->is_osr = g_str_has_suffix(tier, ", OSR]");
    } else if (space && g_str_has_suffix(space, " [native]")) {
        name->function_end = strrchr(space, ' ');
    } else if (symbol[strcspn(symbol, " (")] == ' ' || strchr(symbol, ':')) {
        return false;
    }
    name->short_end = memchr(symbol, '(', (size_t)(name->function_end - symbol));
    const char *method = behind_last('.', symbol, name->short_end ?: name->function_end);
    if (method > symbol)
        name->short_start = behind_last('.', symbol, method - 1);
    return true;
}

static bool keeps_frame_pointers(char **arguments, char **environment) {
    g_autoptr(JavaOptions) options = java_options_read(0, arguments, environment);
    return java_options_have(options, "\n-XX:+PreserveFramePointer\n") &&
           !java_options_have(options, "-PreserveFramePointer");
}

const struct runtime runtime_java = {
    .name = "java",
    .kinds = kinds,
    .parse_name = parse,
    .files = "libjvm.so",
    .frame_pointers = FRAME_POINTERS_MISLEAD,
    .keeps_frame_pointers = keeps_frame_pointers,
    .before_launch = java_before_launch,
    .attach = java_attach,
    .explain_attach = java_explain_attach,
    .detach = java_detach,
};
