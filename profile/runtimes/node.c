/* node publishes through our agent, which a loader in LD_AUDIT puts into it. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/installed.h"
#include "profile/runtimes/runtime.h"
#include "v8/files.h"

#define VARIABLE "LD_AUDIT"
#define ASKS_FOR_AGENT "*" V8_AGENT_NAME
/* V8 accepts _ in place of - in its options. */
#define ASKS_FOR_DUMP "--perf[-_]prof*"

#define WITH_AGENT "--require \"$(stubscope agent node)\""
#define WITH_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

/* The folder of a copy that every user can read, if the original is private; otherwise NULL. */
static char *public_copy;

static const struct kind_rule kinds[] = {
    {"JS:~*", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"JS:[!:]*", FRAME_COMPILED, FROM_ANYWHERE},
    {"Function:~*", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"LazyCompile:~*", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"LazyCompile:*", FRAME_COMPILED, FROM_ANYWHERE},
    {"RegExp:[!:]*", FRAME_COMPILED, FROM_ANYWHERE},
    {"InterpretedFunction:*", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"BytecodeHandler:*", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"Builtin:Interpreter*", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"Builtin:[!:]*", FRAME_STUB, FROM_ANYWHERE},
    {"Stub:[!:]*", FRAME_STUB, FROM_ANYWHERE},
    /* V8 embeds its interpreter and stubs in the program. */
    {"Builtins_Interpreter*", FRAME_INTERPRETER, FROM_BINARY},
    {"Builtins_*", FRAME_STUB, FROM_BINARY},
    {0},
};

/* V8 names a function "TAG:MARKname FILE:LINE:COLUMN", where the mark is the tier. */
static const char *behind_tag(const char *symbol) {
    static const char *const tags[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++)
        if (*tags[i] == *symbol && g_str_has_prefix(symbol, tags[i]))
            return symbol + strlen(tags[i]);
    return NULL;
}

static bool ends_in_position(const char *symbol) {
    const char *digits = strrchr(symbol, ':') + 1;
    return *digits && !digits[strspn(digits, G_CSET_DIGITS)];
}

bool name_is_unfinished(const char *name) {
    return behind_tag(name) && !ends_in_position(name);
}

bool name_is_verbatim(const char *name) {
    return g_str_has_prefix(name, "RegExp:");
}

/* Both the name and the path may have spaces. An accessor's name is "get x" or "set x". */
static const char *end_of_name(const char *function) {
    const char *end = strchrnul(function, ' ');
    if (!g_str_has_prefix(function, "get ") && !g_str_has_prefix(function, "set "))
        return end;
    const char *next = end + 1 + strcspn(end + 1, " /:");
    return *next == ' ' ? next : end;
}

static bool parse(const char *symbol, struct parsed_name *name) {
    const char *mark = behind_tag(symbol);
    if (!mark || *mark == ':') /* a group, as in "Script::main" */
        return false;
    name->is_osr = g_str_has_prefix(mark, "o+") || g_str_has_prefix(mark, "o*"); /* node 26 */
    mark += name->is_osr;
    name->tier = *mark == '~'   ? TIER_INTERPRETER
                 : *mark == '^' ? TIER_BASELINE
                 : *mark == '+' ? TIER_MIDDLE
                 : *mark == '*' ? TIER_OPTIMIZING
                                : TIER_UNKNOWN;
    name->function = mark + strspn(mark, "~^+*'");
    if (*name->function == ' ') /* an anonymous function has only its place */
        name->function++;
    else
        name->short_end = end_of_name(name->function);
    return true;
}

static char *loader_path(GError **error) {
    if (public_copy)
        return g_build_filename(public_copy, V8_LOADER_NAME, NULL);
    g_autofree char *path = installed_library(V8_LOADER_NAME, error);
    if (!path || !strpbrk(path, ":$"))
        return g_steal_pointer(&path);
    fail_with(error, ERROR_UNSUPPORTED, VARIABLE " takes no path with : or $ in it; move %s", path);
    return NULL;
}

static void before_launch(struct launch *launch) {
    const char *auditors = launch_variable(launch, VARIABLE);
    if (auditors && strstr(auditors, V8_LOADER_NAME))
        return;
    /* Root's command may become any user. */
    if (geteuid() == 0)
        public_copy = public_copy_if_private((const char *[]){V8_LOADER_NAME, V8_AGENT_NAME, NULL});
    g_autofree char *loader = loader_path(NULL);
    if (!loader)
        return;
    g_autofree char *value = auditors ? g_strjoin(":", auditors, loader, NULL) : g_strdup(loader);
    launch->environment = g_environ_setenv(launch->environment, VARIABLE, value, TRUE);
}

static void note_why_unnamed(const struct launched_process *process) {
    g_autoptr(GError) error = NULL;
    g_autofree char *loader = loader_path(&error);
    const char *auditors =
        process->environment ? g_environ_getenv(process->environment, VARIABLE) : V8_LOADER_NAME;
    if (!loader)
        note_unnamed(process, "%s", error->message);
    else if (user_asked_for(process, "NODE_OPTIONS",
                            "--build-snapshot* --*sea-config* --build-sea*"))
        note_unnamed(process, "the agent stays out of a node that builds a snapshot, which it "
                              "would change; record the script by itself");
    else if (!strstr(auditors ?: "", V8_LOADER_NAME) &&
             !user_asked_for(process, "NODE_OPTIONS", ASKS_FOR_AGENT))
        note_unnamed(process, "it ran without the " VARIABLE " that loads the agent; start it "
                              "with " WITH_AGENT ", and let it see that file");
    else
        note_unnamed(process,
                     "the agent did not start. It needs node 18, 20, 22 or 24 to 26, glibc 2.35, "
                     "sight of %s, and a STUBSCOPE_DIR or /var/tmp that it can write to; or start "
                     "node with " WITH_FLAGS,
                     loader);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    const char *folder = process->journal_folder;
    if (!folder && !process->dump_folder && !wrote_perf_map(process) && process_matters(process))
        note_why_unnamed(process);
    if (!folder || user_asked_for(process, "NODE_OPTIONS", ASKS_FOR_AGENT) ||
        launch_variable(process->launch, "STUBSCOPE_SINKS"))
        return;
    temporary_files_add(files, folder, FILE_JOURNAL, process->inner_pid, NULL);
    if (!user_asked_for(process, "NODE_OPTIONS", ASKS_FOR_DUMP))
        temporary_files_add(files, folder, FILE_JITDUMP, process->inner_pid, NULL);
}

static void clean_up(const struct launch *launch) {
    /* Each program that a remaining descendant starts would print that the loader is gone. */
    if (public_copy && !launch->outlived)
        public_copy_remove(g_steal_pointer(&public_copy));
    g_clear_pointer(&public_copy, g_free);
}

const struct runtime runtime_node = {
    .name = "node",
    .kinds = kinds,
    .parse_name = parse,
    /* A renamed node, such as a single executable application, is known by the agent. */
    .files = "node nodejs libnode.so* " V8_AGENT_NAME,
    .frame_pointers = FRAME_POINTERS_KEPT,
    .before_launch = before_launch,
    .not_publishing =
        "node is not publishing its code; start it with " WITH_AGENT ", or under stubscope record",
    .after_process = after_process,
    .clean_up = clean_up,
};
