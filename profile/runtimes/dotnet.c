/* .NET writes jit-PID.dump, a perf map and perfinfo-PID.map into one folder, by default /tmp. */
#include "profile/runtimes/runtime.h"

#define VARIABLE "DOTNET_PerfMapEnabled"
#define OLDER_VARIABLE "COMPlus_PerfMapEnabled"

/* A single-file application has the runtime linked in, but maps its code in the same way. */
static bool recognize(const char *path) {
    return file_name_matches(path, "libcoreclr.so memfd:doublemapper");
}

static void before_launch(struct launch *launch, G_GNUC_UNUSED struct profile *profile) {
    if (!launch_variable(launch, VARIABLE) && !launch_variable(launch, OLDER_VARIABLE))
        launch_add_to_variable(launch, VARIABLE, "1");
}

static void before_sampling(pid_t pid, struct profile *profile) {
    note_unless_publishing(pid, profile,
                           ".NET is not publishing its code; start it with " VARIABLE
                           "=1, or under stubscope record");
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
    .recognize = recognize,
    .before_launch = before_launch,
    .before_sampling = before_sampling,
    .after_process = after_process,
};
