/* Erlang's JIT writes /tmp/jit-PID.dump and a perf map, and keeps frame pointers while it does. */
#include <string.h>

#include "profile/runtimes/runtime.h"

#define VARIABLE "ERL_FLAGS"
#define OPTION "+JPperf"

static const struct kind_rule kinds[] = {{"$global::*", FRAME_STUB, FROM_ANYWHERE}, {0}};

/* "module:function/ARITY". The perf map puts "$" in front, and the jitdump does not. */
static bool parse(const char *symbol, struct parsed_name *name) {
    const char *module = symbol + (*symbol == '$'), *colon = strchr(module, ':');
    if (!colon || colon[1] == ':' || !(g_ascii_islower(*module) || *module == '\''))
        return false;
    const char *slash = strrchr(colon, '/');
    name->function = module;
    name->optional_prefix = "$";
    /* A function's prologue has more behind the arity, and gets no short forms. */
    if (slash && !slash[1 + strspn(slash + 1, G_CSET_DIGITS)]) {
        name->short_start = colon + 1;
        name->short_end = slash;
    }
    return true;
}

/* ERL_FLAGS would overrule the command line and ERL_AFLAGS. */
static bool user_chose(const struct launch *launch) {
    static const char *const variables[] = {"ERL_AFLAGS", VARIABLE, "ERL_ZFLAGS"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = launch_variable(launch, variables[i]);
        if (value && strstr(value, OPTION))
            return true;
    }
    return g_strv_contains((const char *const *)launch->as_typed, OPTION);
}

static void before_launch(struct launch *launch) {
    if (!user_chose(launch))
        launch_add_to_variable(launch, VARIABLE, OPTION " true");
}

/* erlexec hands each +JPperf on to the emulator as -JPperf. One of them is ours. */
static bool has_a_second_option(const struct launched_process *process) {
    if (!process->arguments)
        return user_asked_for(process, VARIABLE, OPTION);
    int count = 0;
    for (char **argument = process->arguments; *argument; argument++)
        count += strcmp(*argument, "-JPperf") == 0;
    return count > 1;
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    if (!process_has_our_addition(process, VARIABLE) || has_a_second_option(process))
        return;
    temporary_files_add(files, process->tmp_folder, FILE_PERF_MAP, process->inner_pid, NULL);
    if (process->dump_folder)
        temporary_files_add(files, process->dump_folder, FILE_JITDUMP, process->inner_pid, NULL);
}

const struct runtime runtime_erlang = {
    .name = "erlang",
    .kinds = kinds,
    .parse_name = parse,
    .files = "beam*.smp",
    .frame_pointers = FRAME_POINTERS_IF_NAMED,
    .before_launch = before_launch,
    .not_publishing = "Erlang is not publishing its code; start it with " OPTION
                      " true, or under stubscope record",
    .after_process = after_process,
};
