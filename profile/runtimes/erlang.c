/* From OTP 24, Erlang's JIT writes /tmp/jit-PID.dump. An emulator without a JIT refuses the option,
 * so by default only one that we have looked at gets it. Frame pointers make a process's stack
 * larger, so that max_heap_size kills it sooner: they need
 * --publish. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "profile/runtimes/runtime.h"

#define NAME "erlang"
#define OPTION "+JPperf"
#define HANDED_ON "-JPperf" /* by erlexec, to the emulator */

/* It changes nothing, and shows that the next one is ours. */
#define MARK "false"
/* Scripts that run the erl on the PATH, and no other. */
#define LAUNCHERS "elixir elixirc iex mix rebar3"

#define FIRST_RELEASE 24
#define LAST_RELEASE 29
#define RELEASE_LESS_ERTS 12 /* OTP 24 has erts-12 */

static const struct kind_rule kinds[] = {
    {"$global::*", FRAME_STUB, FROM_ANYWHERE},
    {"global::*", FRAME_STUB, FROM_JIT_FILE},
    {0},
};

bool is_erlang_function(const char *symbol) {
    return !g_str_has_prefix(symbol + (*symbol == '$'), "global::");
}

bool is_erlang_root(const char *symbol) {
    symbol += *symbol == '$';
    return g_str_has_prefix(symbol, "erts_beamasm:normal_exit") ||
           strcmp(symbol, "erts_internal:apply/3") == 0; /* in OTP 24 */
}

/* "module:function/ARITY". The perf map puts "$" in front, and the jitdump does not. */
static bool parse(const char *symbol, struct parsed_name *name) {
    const char *module = symbol + (*symbol == '$'), *colon = strchr(module, ':');
    if (!colon || colon[1] == ':' || !(g_ascii_islower(*module) || *module == '\''))
        return false;
    const char *slash = strrchr(colon, '/');
    name->function = module;
    name->optional_prefix = "$";
    name->has_one_spelling = true;
    /* A function's prologue has more behind the arity, and gets no short forms. */
    if (slash && !slash[1 + strspn(slash + 1, G_CSET_DIGITS)]) {
        name->short_start = colon + 1;
        name->short_end = slash;
    }
    return true;
}

/* Only that release reads it, and before all other flags. */
static char *variable_of(int release) {
    return g_strdup_printf("ERL_OTP%d_FLAGS", release);
}

static int release_in_path(const char *path) {
    const char *folder = g_strrstr(path, "/erts-");
    return folder ? (int)strtol(folder + strlen("/erts-"), NULL, 10) + RELEASE_LESS_ERTS : 0;
}

/* The emulator would not start with the option where the system's policy forbids such memory. */
static bool may_write_and_execute(void) {
    void *page =
        mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return page != MAP_FAILED && munmap(page, 1) == 0;
}

static bool runs_erl_on_path(const char *program) {
    char line[100];
    FILE *file = fopen(program, "re");
    bool is_escript = file && fgets(line, sizeof line, file) && g_str_has_prefix(line, "#!") &&
                      g_str_has_suffix(line, " escript\n");
    if (file)
        fclose(file);
    return is_escript || file_name_matches(program, LAUNCHERS);
}

/* The release that the command is part of, if all its emulators take the option; or 0. */
static int release_with_jit(const struct launch *launch) {
    g_autofree char *command = g_find_program_in_path(launch->arguments[0]);
    g_autofree char *erl =
        command && runs_erl_on_path(command) ? g_find_program_in_path("erl") : NULL;
    g_autofree char *real = command ? realpath(erl ?: command, NULL) : NULL;
    if (!real)
        return 0;
    g_autofree char *folder = g_path_get_dirname(real);
    g_autofree char *pattern = g_strconcat(folder, "/../erts-*/bin/beam*", NULL);
    glob_t paths;
    bool all = glob(pattern, 0, NULL, &paths) == 0 && may_write_and_execute();
    for (size_t i = 0; all && i < paths.gl_pathc; i++)
        all = file_has_text(paths.gl_pathv[i], "/jit-%d.dump");
    int release = all ? release_in_path(paths.gl_pathv[paths.gl_pathc - 1]) : 0;
    globfree(&paths);
    return release;
}

static bool user_chose(const struct launched_process *process) {
    static const char *const variables[] = {"ERL_AFLAGS", "ERL_FLAGS", "ERL_ZFLAGS"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        if (user_asked_for(process, variables[i], OPTION))
            return true;
    return false;
}

static void add_options(struct launch *launch, int release) {
    g_autofree char *variable = variable_of(release);
    const char *users = launch_variable(launch, variable);
    /* The last option keeps the first ones from any Erlang that this one starts. */
    g_autofree char *by_default =
        g_strdup_printf(OPTION " " MARK " " OPTION " dump -env %s \" \"", variable);
    if (launch_publishes(launch, NAME) && !strstr(users ?: "", OPTION))
        launch_add_to_variable(launch, variable, OPTION " " MARK " " OPTION " true");
    else if (!users)
        launch_add_to_variable(launch, variable, by_default);
}

static void before_launch(struct launch *launch) {
    if (user_chose(&(struct launched_process){.launch = launch}) ||
        !launch_may_write_to_tmp(launch, NAME))
        return;
    int own = release_with_jit(launch);
    if (launch_publishes(launch, NAME))
        for (int release = FIRST_RELEASE; release <= MAX(own, LAST_RELEASE); release++)
            add_options(launch, release);
    else if (own)
        add_options(launch, own);
}

/* Whether it got our options, and no other. */
static bool publishes_only_for_us(const struct launched_process *process) {
    g_autofree char *variable = variable_of(release_in_path(process->runtime_file));
    if (!process->arguments || !process->arguments[0])
        return process_has_our_addition(process, variable) && !user_chose(process);
    int count = 0;
    bool is_marked = false;
    for (char **argument = process->arguments; *argument; argument++)
        if (strcmp(*argument, HANDED_ON) == 0 && count++ == 0)
            is_marked = g_strcmp0(argument[1], MARK) == 0;
    return is_marked && count == 2 && g_hash_table_contains(process->launch->additions, variable);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          struct profile *profile) {
    if (process->dump_folder && publishes_only_for_us(process)) {
        temporary_files_add(files, process->dump_folder, FILE_PERF_MAP, process->inner_pid, NULL);
        temporary_files_add(files, process->dump_folder, FILE_JITDUMP, process->inner_pid, NULL);
        if (process_matters(process) && !launch_publishes(process->launch, NAME) &&
            release_in_path(process->runtime_file) != FIRST_RELEASE)
            profile_note(profile,
                         "more of Erlang's stacks are whole if you give record --publish " NAME
                         ", with which its processes reach their max_heap_size sooner");
    }
    if (!ran_unpublished_code(process))
        return;
    if (launch_publishes(process->launch, NAME) || user_chose(process))
        note_unnamed(process, "Erlang wrote no jitdump; it needs " OPTION
                              " true among its flags, and a /tmp that it can write to");
    else if (working_folder_is_tmp())
        note_unnamed(process, NOT_IN_TMP NAME);
    else
        note_unnamed(process,
                     "an Erlang that another program starts names its code if you give record "
                     "--publish " NAME ", with which one that has no JIT does not start");
}

/* OTP 24 has none. Later, each option that asks for a perf map also asks for them. */
static bool keeps_frame_pointers(char **arguments, char **environment) {
    bool keeps = false;
    for (char **argument = arguments; argument && argument[0] && argument[1]; argument++)
        if (strcmp(*argument, HANDED_ON) == 0 && strcmp(argument[1], "dump") != 0)
            keeps = g_strv_contains((const char *const[]){"true", "map", "fp", NULL}, argument[1]);
    const char *folder = g_environ_getenv(environment, "BINDIR");
    return keeps && folder && release_in_path(folder) != FIRST_RELEASE;
}

const struct runtime runtime_erlang = {
    .name = NAME,
    .kinds = kinds,
    .parse_name = parse,
    .files = "beam*.smp",
    .frame_pointers = FRAME_POINTERS_NONE_IN_ERLANG,
    .keeps_frame_pointers = keeps_frame_pointers,
    .before_launch = before_launch,
    .not_publishing = "Erlang is not publishing its code; start it with " OPTION
                      " true, or under stubscope record",
    .switch_words = HANDED_ON,
    .jit_may_be_off = true,
    .after_process = after_process,
};
