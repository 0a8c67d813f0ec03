/* node writes jit-PID.dump and a log for each isolate into its working folder, and a perf map. */
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/process.h"
#include "profile/runtimes/runtime.h"

#define VARIABLE "NODE_OPTIONS"
#define PROGRAMS "node nodejs"
#define ISOLATE_LOG "isolate-0x+([0-9a-f])-%d-v8.log"

/* The jitdump has the times, but V8 buffers it and a signal loses its end; the map has that end.
 * Without the last option, all interpreted functions are one frame. */
#define MAP_OPTIONS "--perf-basic-prof --interpreted-frames-native-stack"
#define OPTIONS "--perf-prof " MAP_OPTIONS

/* V8 accepts _ in place of - in its options. */
#define ASKS_FOR_DUMP "--perf[-_]prof*"
#define ASKS_FOR_MAP "--perf[-_]basic[-_]prof*"
#define ASKS_FOR_LOG                                                                          \
    "--perf[-_]*prof* --prof --prof[-_]cpp --log --logfile* --log[-_]all --log[-_]code* "     \
    "--log[-_]deopt --log[-_]ic --log[-_]maps* --log[-_]*[-_]events --log[-_]source[-_]code " \
    "--log[-_]feedback[-_]vector"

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

/* A renamed node, such as a single executable application, is known by its isolate log. */
static bool recognize(const char *path) {
    pid_t pid = pid_in_path(path, FILE_JITDUMP);
    if (pid == 0)
        return false;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_strdup_printf(ISOLATE_LOG, pid);
    g_autoptr(GPtrArray) logs = files_matching(folder, name);
    return logs->len > 0;
}

/* V8 prints its log on standard output when it cannot create the file, and NODE_OPTIONS may not
 * name another. So in such a folder only a command that is node itself can be made to publish;
 * its log "+" is a temporary file without a name. */
static void before_launch(struct launch *launch) {
    if (access(".", W_OK) == 0)
        launch_add_to_variable(launch, VARIABLE, OPTIONS);
    else if (file_name_matches(launch->arguments[0], PROGRAMS))
        launch_add_options(launch, MAP_OPTIONS " --no-logfile-per-isolate --logfile=+");
}

static bool has_our_arguments(const struct launched_process *process) {
    const struct launch *launch = process->launch;
    return g_strv_length(launch->arguments) > g_strv_length(launch->as_typed) &&
           file_name_matches(launch->arguments[0], PROGRAMS);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          struct profile *profile) {
    pid_t pid = process->inner_pid;
    bool through_variable = process_has_our_addition(process, VARIABLE);
    if ((through_variable || has_our_arguments(process)) &&
        !user_asked_for(process, VARIABLE, ASKS_FOR_MAP))
        temporary_files_add(files, process->tmp_folder, FILE_PERF_MAP, pid, NULL);
    if (through_variable && process->dump_folder) {
        if (!user_asked_for(process, VARIABLE, ASKS_FOR_DUMP))
            temporary_files_add(files, process->dump_folder, FILE_JITDUMP, pid, NULL);
        if (!user_asked_for(process, VARIABLE, ASKS_FOR_LOG))
            temporary_files_add_pattern(files, process->dump_folder, ISOLATE_LOG, pid);
    }
    if (process->dump_folder)
        return;
    if (through_variable && wrote_perf_map(process))
        profile_note(profile, "node could not write to its working folder, so it wrote no jitdump "
                              "and V8 printed its log on standard output; start stubscope record "
                              "in that folder and as that user, or give it --no-publish");
    else if (process_matters(process))
        profile_note(profile, "node wrote no jitdump; it needs a working folder that it can write "
                              "to, and the " VARIABLE " that stubscope record sets");
}

const struct runtime runtime_node = {
    .name = "node",
    .kinds = kinds,
    .parse_name = parse,
    .files = PROGRAMS " libnode.so*",
    .recognize = recognize,
    .frame_pointers = FRAME_POINTERS_KEPT,
    .before_launch = before_launch,
    .not_publishing = "node is not publishing its code; start it with NODE_OPTIONS='" OPTIONS
                      "', or under stubscope record",
    .after_process = after_process,
};
