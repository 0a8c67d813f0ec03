/* .NET writes jit-PID.dump, a perf map and perfinfo-PID.map into one folder, by default /tmp. */
#include <string.h>

#include "profile/runtimes/runtime.h"

#define VARIABLE "DOTNET_PerfMapEnabled"
#define OLDER_VARIABLE "COMPlus_PerfMapEnabled"

static const struct kind_rule kinds[] = {
    {"stub<*", FRAME_STUB, FROM_ANYWHERE},
    {"Generate*Stub", FRAME_STUB, FROM_JIT_FILE},
    {0},
};

/* "RESULT [Assembly] Namespace.Class::Method(PARAMETERS)[TIER]" */
static bool parse(const char *symbol, struct parsed_name *name) {
    const char *tier = g_str_has_suffix(symbol, "]") ? strrchr(symbol, '[') : NULL;
    const char *method = tier && tier > symbol && tier[-1] == ')' ? strstr(symbol, "::") : NULL;
    const char *assembly_end = method ? g_strrstr_len(symbol, method - symbol, "] ") : NULL;
    if (!assembly_end || method > tier)
        return false;
    name->function = assembly_end + strlen("] ");
    name->function_end = tier;
    const char *type_arguments = strchr(name->function, '[');
    name->short_start = behind_last('.', name->function, MIN(method, type_arguments));
    name->short_end = memchr(method, '(', (size_t)(tier - method));
    name->is_osr = g_str_has_suffix(tier, "OSR]");
    return true;
}

static void before_launch(struct launch *launch) {
    if (!launch_variable(launch, VARIABLE) && !launch_variable(launch, OLDER_VARIABLE))
        launch_add_to_variable(launch, VARIABLE, "1");
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    if (!process->dump_folder || !process_has_our_addition(process, VARIABLE) ||
        user_asked_for(process, VARIABLE, VARIABLE "=* " OLDER_VARIABLE "=*"))
        return;
    pid_t pid = process->inner_pid;
    temporary_files_add(files, process->dump_folder, FILE_JITDUMP, pid, NULL);
    /* Before .NET 8, the maps stay in /tmp wherever the jitdump goes. */
    const char *const folders[] = {process->dump_folder, process->tmp_folder};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        temporary_files_add(files, folders[i], FILE_PERF_MAP, pid, NULL);
        temporary_files_add_pattern(files, folders[i], "perfinfo-%d.map", pid);
    }
}

const struct runtime runtime_dotnet = {
    .name = "dotnet",
    .kinds = kinds,
    .parse_name = parse,
    /* A single-file application has the runtime linked in, but maps its code in the same way. */
    .files = "libcoreclr.so memfd:doublemapper",
    .frame_pointers = FRAME_POINTERS_KEPT,
    .before_launch = before_launch,
    .not_publishing =
        ".NET is not publishing its code; start it with " VARIABLE "=1, or under stubscope record",
    .after_process = after_process,
};
