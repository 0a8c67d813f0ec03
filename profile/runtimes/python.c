/* From 3.12, Python can enter each function through a trampoline, which it names in a perf map;
 * from 3.13, in /tmp/jit-PID.dump, with unwind rules. Calls are then slower and take C stack, so
 * that a deep recursion fails sooner, and 3.14 turns its JIT off. So this needs --publish. */
#include <stdio.h>
#include <string.h>

#include "profile/runtimes/runtime.h"

#define NAME "python"
#define PREFIX "py::"
#define MAP_VARIABLE "PYTHONPERFSUPPORT"
#define DUMP_VARIABLE "PYTHON_PERF_JIT_SUPPORT"
#define ASKS_FOR_MAP "perf -Xperf " MAP_VARIABLE "=*"
#define ASKS_FOR_DUMP "perf_jit -Xperf_jit " DUMP_VARIABLE "=*"

/* Each trampoline stands for a function that the interpreter runs. */
static const struct kind_rule kinds[] = {
    {PREFIX "*:*.py", FRAME_INTERPRETER, FROM_ANYWHERE},
    {PREFIX "*", FRAME_INTERPRETER, FROM_JIT_FILE}, /* elsewhere it may be a C++ namespace */
    {0},
};

bool is_python_trampoline(const char *symbol) {
    return g_str_has_prefix(symbol, PREFIX);
}

/* "py::Class.function:FILE" */
static bool parse(const char *symbol, struct parsed_name *name) {
    if (!g_str_has_prefix(symbol, PREFIX))
        return false;
    name->function += strlen(PREFIX);
    name->has_one_spelling = true;
    name->short_end = strchr(name->function, ':');
    return true;
}

/* 3.12 knows only the first variable, and later versions prefer the second, even to -X perf. */
static void before_launch(struct launch *launch) {
    if (!launch_publishes(launch, NAME) || launch_variable(launch, MAP_VARIABLE) ||
        launch_variable(launch, DUMP_VARIABLE))
        return;
    launch_add_to_variable(launch, MAP_VARIABLE, OUR_ONE);
    if (!user_asked_for(&(struct launched_process){.launch = launch}, MAP_VARIABLE, ASKS_FOR_MAP))
        launch_add_to_variable(launch, DUMP_VARIABLE, OUR_ONE);
}

/* A JIT that the program loads may write to the same map, and the user may want that. */
static bool names_only_python(const char *path) {
    FILE *map = fopen(path, "re");
    if (!map)
        return false;
    g_autofree char *line = NULL;
    size_t room = 0;
    bool only_python = true;
    while (only_python && getline(&line, &room, map) > 0)
        only_python = strstr(line, " " PREFIX) != NULL;
    fclose(map);
    return only_python;
}

/* Before 3.13, a jitdump is such a JIT's. */
static bool names_python(const char *path) {
    return file_has_text(path, PREFIX);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    pid_t pid = process->inner_pid;
    bool has_variable = process_has_our_addition(process, MAP_VARIABLE);
    if (has_variable && !user_asked_for(process, MAP_VARIABLE, ASKS_FOR_MAP))
        temporary_files_add(files, process->tmp_folder, FILE_PERF_MAP, pid, names_only_python);
    if (process_has_our_addition(process, DUMP_VARIABLE) &&
        !user_asked_for(process, DUMP_VARIABLE, ASKS_FOR_DUMP))
        temporary_files_add(files, process->tmp_folder, FILE_JITDUMP, pid, names_python);
    if (process_published(process) || !process_matters(process))
        return;
    const struct launch *launch = process->launch;
    if (launch_publishes(launch, NAME) || launch_variable(launch, MAP_VARIABLE) ||
        launch_variable(launch, DUMP_VARIABLE) ||
        user_asked_for(process, MAP_VARIABLE, ASKS_FOR_MAP " " ASKS_FOR_DUMP))
        note_unnamed(process, "Python did not name its functions; that takes 3.12 or later, "
                              "neither -E nor -I, and " MAP_VARIABLE "=1 left in its environment");
    else
        note_unnamed(process,
                     "Python names its functions from 3.12 if you give record --publish " NAME
                     ", which makes calls slower and deep recursion fail sooner");
}

const struct runtime runtime_python = {
    .name = NAME,
    .kinds = kinds,
    .parse_name = parse,
    /* A program that has the interpreter linked in is known by the modules that it loads. */
    .files = "python python3* libpython3* *.cpython-3*.so",
    .before_launch = before_launch,
    .not_publishing =
        "Python is not naming its functions; from 3.12 it does if it is started with " MAP_VARIABLE
        "=1",
    .switch_words = ASKS_FOR_MAP " " ASKS_FOR_DUMP,
    .after_process = after_process,
};
