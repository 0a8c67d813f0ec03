/* node publishes through our agent, which a loader in LD_PRELOAD puts into it. */
#include <string.h>
#include <unistd.h>

#include "base/installed.h"
#include "profile/runtimes/runtime.h"
#include "v8/files.h"

#define VARIABLE "LD_PRELOAD"
#define ASKS_FOR_AGENT "*" V8_AGENT_NAME
/* V8 accepts _ in place of - in its options. */
#define ASKS_FOR_DUMP "--perf[-_]prof*"

#define WITH_AGENT "--require \"$(stubscope agent node)\""
#define WITH_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

/* The folder of a copy that every user can load, if the original will not do; otherwise NULL. */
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

/* Where ":NUMBER" begins, if the text ends in that; otherwise `end`. */
static const char *before_number(const char *start, const char *end) {
    const char *digits = end;
    while (digits > start && g_ascii_isdigit(digits[-1]))
        digits--;
    return digits < end && digits > start && digits[-1] == ':' ? digits - 1 : end;
}

/* A name may have any number of words, so an absolute path is the surer sign. */
static const char *space_before_place(const char *first_space) {
    const char *before_path = NULL;
    for (const char *space = first_space; space; space = strchr(space + 1, ' ')) {
        if (space[1] == 'f' && g_str_has_prefix(space, " file://"))
            return space;
        if (space[1] == '/' && !before_path)
            before_path = space;
    }
    return before_path ?: first_space;
}

static void find_place(struct parsed_name *name) {
    const char *end = name->function_end, *last = before_number(name->function, end);
    if (last == end || (name->short_end && !*name->short_end))
        return;
    name->line_end = before_number(name->function, last) < last ? last : end;
    name->place = name->short_end ? space_before_place(name->short_end) + 1 : name->function;
}

/* WebAssembly has "NAME-INDEX-COMPILER". */
static void find_wasm_tier(struct parsed_name *name) {
    bool is_baseline = g_str_has_suffix(name->function, "-liftoff");
    if (!is_baseline && !g_str_has_suffix(name->function, "-turbofan"))
        return;
    name->tier = is_baseline ? TIER_BASELINE : TIER_OPTIMIZING;
    name->short_end = name->function_end = strrchr(name->function, '-');
}

bool looks_like_script_function(const char *name) {
    const char *end = strchr(name, '\0'), *space = strchr(name, ' ');
    return space && before_number(name, end) < end &&
           (strstr(space, "js:") || strstr(space, ".ts:") || strstr(space, " node:"));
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
    if (g_str_has_suffix(name->function, INLINED_SUFFIX))
        name->function_end -= strlen(INLINED_SUFFIX);
    find_place(name);
    if (!name->place)
        find_wasm_tier(name);
    return true;
}

static const char *const files_to_load[] = {V8_AGENT_NAME, V8_LOADERS, NULL};

/* The folder of the agent and its loaders. */
static char *agent_folder(GError **error) {
    if (public_copy)
        return g_strdup(public_copy);
    g_autofree char *path = NULL;
    for (const char *const *name = files_to_load; *name; name++) {
        g_free(path);
        path = installed_library(*name, error);
        if (!path)
            return NULL;
    }
    return g_path_get_dirname(path);
}

static bool fits_in_variable(const char *folder) {
    return !strpbrk(folder, " :$");
}

/* Root's command may become any user. */
static bool needs_copy(const char *folder) {
    g_autofree char *agent = g_build_filename(folder, V8_AGENT_NAME, NULL);
    return !fits_in_variable(folder) || (geteuid() == 0 && !others_may_read(agent));
}

static void before_launch(struct launch *launch) {
    const char *own = launch_variable(launch, VARIABLE);
    g_autofree char *installed = agent_folder(NULL);
    if (!installed || (own && strstr(own, V8_LOADER_NAME)))
        return;
    if (needs_copy(installed))
        public_copy = public_copy_new(files_to_load);
    const char *folder = public_copy ?: installed;
    if (!fits_in_variable(folder))
        return;
    /* Last, as some libraries must be first. */
    g_autofree char *value =
        g_strconcat(own ?: "", own ? ":" : "", folder, "/" V8_LOADER_NAME, NULL);
    launch->environment = g_environ_setenv(launch->environment, VARIABLE, value, TRUE);
}

static void note_why_unnamed(const struct launched_process *process) {
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = agent_folder(&error);
    const char *preloads =
        process->environment ? g_environ_getenv(process->environment, VARIABLE) : V8_LOADER_NAME;
    if (!folder)
        note_unnamed(process, "%s", error->message);
    else if (user_asked_for(process, "NODE_OPTIONS",
                            "--build-snapshot* --*sea-config* --build-sea*"))
        note_unnamed(process, "the agent stays out of a node that builds a snapshot, which it "
                              "would change; record the script by itself");
    else if (!strstr(preloads ?: "", V8_LOADER_NAME) &&
             !user_asked_for(process, "NODE_OPTIONS", ASKS_FOR_AGENT))
        note_unnamed(process, "it ran without the " VARIABLE " that loads the agent; start it "
                              "with " WITH_AGENT ", and let it see that file");
    else
        note_unnamed(process,
                     "the agent did not start. It needs node 18, 20, 22 or 24 to 26, glibc 2.28 or "
                     "later, sight of %s/" V8_AGENT_NAME
                     ", and a STUBSCOPE_DIR or /var/tmp that it can write to; or start "
                     "node with " WITH_FLAGS,
                     folder);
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
    .names_late_ns = 3 * V8_AGENT_DELAY_NS, /* its thread may have to wait for a processor */
    .before_launch = before_launch,
    .not_publishing =
        "node is not publishing its code; start it with " WITH_AGENT ", or under stubscope record",
    .after_process = after_process,
    .clean_up = clean_up,
};
