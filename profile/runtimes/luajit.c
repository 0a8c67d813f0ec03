/* LuaJIT has no switch. It runs LUA_INIT, from where preload/luajit.lua publishes its traces. */
#include <string.h>

#include "base/installed.h"
#include "profile/runtimes/runtime.h"

#define VARIABLE "LUA_INIT"
#define PREFIX "TRACE_"

/* "TRACE_NUMBER::FILE:LINE", as a LuaJIT that is built with LUAJIT_USE_PERFTOOLS also writes. */
static bool parse(const char *symbol, struct parsed_name *name) {
    if (!g_str_has_prefix(symbol, PREFIX))
        return false;
    const char *number = symbol + strlen(PREFIX), *end = number + strspn(number, G_CSET_DIGITS);
    if (end == number || !g_str_has_prefix(end, "::"))
        return false;
    name->function = end + strlen("::");
    name->is_osr = true;
    return true;
}

static char *lua_string(const char *text) {
    GString *string = g_string_new("\"");
    for (; *text; text++)
        g_string_append_printf(string,
                               g_ascii_isprint(*text) && !strchr("\"\\", *text) ? "%c" : "\\%03d",
                               (unsigned char)*text);
    return g_string_free(g_string_append_c(string, '"'), FALSE);
}

/* Plain Lua runs the variable too, and a descendant may not see our files: neither is an error. */
static void before_launch(struct launch *launch) {
    g_autofree char *script = installed_library("stubscope/luajit.lua", NULL);
    g_autofree char *library = installed_library("libperfmap.so.0", NULL);
    if (!script || !library)
        return;
    const char *users = launch_variable(launch, VARIABLE);
    if (users && *users == '@') {
        g_autofree char *file = lua_string(users + 1);
        g_autofree char *call = g_strdup_printf("dofile(%s)", file);
        launch->environment = g_environ_setenv(launch->environment, VARIABLE, call, TRUE);
    }
    g_autofree char *script_string = lua_string(script), *library_string = lua_string(library);
    g_autofree char *code =
        g_strdup_printf("if jit then pcall(loadfile(%s),%s) end", script_string, library_string);
    launch_add_to_variable(launch, VARIABLE, code);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    if (ran_unpublished_code(process))
        note_unnamed(
            process,
            "LuaJIT did not publish its traces; that takes a program that runs our " VARIABLE
            " (luajit does, without -E), can read its files, and has no -jv or -jdump");
    if (!process->dump_folder || !process_has_our_addition(process, VARIABLE) ||
        launch_variable(process->launch, "STUBSCOPE_SINKS"))
        return;
    temporary_files_add(files, process->dump_folder, FILE_JITDUMP, process->inner_pid, NULL);
    temporary_files_add(files, process->dump_folder, FILE_JOURNAL, process->inner_pid, NULL);
}

const struct runtime runtime_luajit = {
    .name = "luajit",
    .parse_name = parse,
    .files = "luajit luajit-* luajit2* libluajit-*",
    .before_launch = before_launch,
    .not_publishing = "LuaJIT is not publishing its traces; start it under stubscope record, or "
                      "build it with -DLUAJIT_USE_PERFTOOLS",
    .jit_may_be_off = true,
    .after_process = after_process,
};
