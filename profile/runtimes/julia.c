/* LLVM writes Julia's code to $JITDUMPDIR/.debug/jit/llvm-IR-jit-DATE-RANDOM/jit-PID.dump. It makes
 * those folders as it needs them, and where it cannot, it warns and goes on. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "profile/runtimes/runtime.h"

#define NAME "julia"
#define VARIABLE "ENABLE_JITPROFILING"
#define FOLDER_VARIABLE "JITDUMPDIR"

/* Those of the system image and of packages are in libraries. A jfptr unboxes the arguments. */
static const struct kind_rule kinds[] = {
    {"julia_*_[0-9]*[0-9]", FRAME_COMPILED, FROM_BINARY},
    {"japi[13]_*_[0-9]*[0-9]", FRAME_COMPILED, FROM_BINARY},
    {"jfptr_*", FRAME_STUB, FROM_BINARY},
    {"jlcapi_*", FRAME_STUB, FROM_BINARY},
    {0},
};

/* "julia_function_NUMBER", with another number for each method and its argument types. */
static bool parse(const char *symbol, struct parsed_name *name) {
    bool is_wrapper = has_any_prefix(symbol, (const char *const[]){"jfptr_", "jlcapi_", NULL});
    if (!is_wrapper &&
        !has_any_prefix(symbol, (const char *const[]){"julia_", "japi1_", "japi3_", NULL}))
        return false;
    const char *function = strchr(symbol, '_') + 1, *end = strrchr(function, '_');
    if (!end || end == function || !g_ascii_isdigit(end[1]) ||
        end[1 + strspn(end + 1, G_CSET_DIGITS ".")])
        return false;
    name->function = is_wrapper ? symbol : function;
    name->function_end = end;
    return true;
}

static bool is_in_working_folder(const char *folder) {
    g_autofree char *here = realpath(".", NULL), *there = realpath(folder, NULL);
    if (!g_path_is_absolute(folder) || !here)
        return true;
    const char *path = there ?: folder;
    return g_str_has_prefix(path, here) && strchr("/", path[strlen(here)]);
}

static void before_launch(struct launch *launch) {
    const char *folder = g_environ_getenv(launch->environment, FOLDER_VARIABLE);
    if (launch_variable(launch, VARIABLE) ||
        (folder && is_in_working_folder(folder) && !launch_publishes(launch, NAME)))
        return;
    launch_add_to_variable(launch, VARIABLE, OUR_ONE);
    if (folder)
        return;
    /* The default is the home folder, which may be the command's working folder. */
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *ours = g_strdup_printf("%s/stubscope-jit-%.13s",
                                            working_folder_is_tmp() ? "/var/tmp" : "/tmp", id);
    launch_add_to_variable(launch, FOLDER_VARIABLE, ours);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    bool has_variable = process_has_our_addition(process, VARIABLE);
    if (has_variable && process->dump_folder && !user_asked_for(process, VARIABLE, VARIABLE "=*")) {
        temporary_files_add(files, process->dump_folder, FILE_JITDUMP, process->inner_pid, NULL);
        bool is_our_folder = process_has_our_addition(process, FOLDER_VARIABLE);
        temporary_files_add_folders(files, process->dump_folder, is_our_folder ? 4 : 3);
    }
    if (!ran_unpublished_code(process))
        return;
    if (has_variable)
        note_unnamed(process, "Julia wrote no jitdump; it needs a " FOLDER_VARIABLE
                              " that its user can write to, and an LLVM built with LLVM_USE_PERF");
    else if (launch_variable(process->launch, VARIABLE))
        note_unnamed(process, "Julia wrote no jitdump; it needs " VARIABLE
                              "=1 in its own environment, and a " FOLDER_VARIABLE " to write to");
    else
        note_unnamed(process,
                     "Julia's jitdump would appear in the working folder; move " FOLDER_VARIABLE
                     ", or give record --publish " NAME);
}

const struct runtime runtime_julia = {
    .name = NAME,
    .kinds = kinds,
    .parse_name = parse,
    .files = "libjulia.so* libjulia-internal.so*",
    .frame_pointers = FRAME_POINTERS_IF_NAMED,
    .promising_files = "libjulia-internal.so.1.[1-9][0-9]*", /* 1.6 has none */
    .before_launch = before_launch,
    .not_publishing =
        "Julia is not publishing its code; start it with " VARIABLE "=1, or under stubscope record",
    .switch_words = VARIABLE "=*",
    .after_process = after_process,
};
