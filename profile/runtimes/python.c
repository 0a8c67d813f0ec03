/* From 3.12, Python enters each function through a trampoline, which it names in a perf map. */
#include <stdio.h>
#include <string.h>

#include "profile/runtimes/runtime.h"

#define PREFIX "py::"
#define VARIABLE "PYTHONPERFSUPPORT"
#define ASKS_FOR_MAP "perf -Xperf " VARIABLE "=*"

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
    name->short_end = strchr(name->function, ':');
    return true;
}

static void before_launch(struct launch *launch) {
    if (!launch_variable(launch, VARIABLE) && !launch_variable(launch, "PYTHON_PERF_JIT_SUPPORT"))
        launch_add_to_variable(launch, VARIABLE, "1");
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

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          struct profile *profile) {
    if (!wrote_perf_map(process) && process_matters(process))
        profile_note(profile, "Python did not name its functions; that takes 3.12 or later, and "
                              "neither -E nor -I");
    if (process_has_our_addition(process, VARIABLE) &&
        !user_asked_for(process, VARIABLE, ASKS_FOR_MAP))
        temporary_files_add(files, process->tmp_folder, FILE_PERF_MAP, process->inner_pid,
                            names_only_python);
}

const struct runtime runtime_python = {
    .name = "python",
    .kinds = kinds,
    .parse_name = parse,
    /* A program that has the interpreter linked in is known by the modules that it loads. */
    .files = "python python3* libpython3* *.cpython-3*.so",
    .before_launch = before_launch,
    .not_publishing = "Python is not naming its functions; from 3.12 it does with " VARIABLE
                      "=1, or under stubscope record",
    .after_process = after_process,
};
