/* .NET writes jit-PID.dump, a perf map and perfinfo-PID.map into one folder, by default /tmp. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mappings.h"
#include "base/paths.h"
#include "base/proc_files.h"
#include "profile/runtimes/dotnet_ipc.h"
#include "profile/runtimes/runtime.h"

#define VARIABLE "DOTNET_PerfMapEnabled"
#define OLDER_VARIABLE "COMPlus_PerfMapEnabled"
#define PERFINFO "perfinfo-%d.map"

/* Early .NET 10 can deadlock with its collector when it logs a block of stubs. With this setting it
 * logs each stub instead, as earlier versions do. */
#define STUBS_VARIABLE "DOTNET_PerfMapStubGranularity"
#define STUBS_ONE_BY_ONE 2
#define FIRST_SAFE_PATCH_OF_10 12

#define START_SECONDS 5
#define RETRY_US 5000

static const struct kind_rule kinds[] = {
    {"stub<*", FRAME_STUB, FROM_ANYWHERE},
    {"stub *<*>", FRAME_STUB, FROM_JIT_FILE},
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
    name->tier = g_str_has_prefix(tier, "[Optimized") ? TIER_OPTIMIZING : TIER_BASELINE;
    name->is_osr = g_str_has_suffix(tier, "OSR]");
    return true;
}

static const char *setting(char **environment, const char *name) {
    g_autofree char *newer = g_strconcat("DOTNET_", name, NULL);
    g_autofree char *older = g_strconcat("COMPlus_", name, NULL);
    const char *value =
        g_environ_getenv(environment, newer) ?: g_environ_getenv(environment, older);
    return value && *value ? value : NULL;
}

static uint64_t number_setting(char **environment, const char *name) {
    return g_ascii_strtoull(setting(environment, name) ?: "0", NULL, 16);
}

/* The socket would do less: it misses a process's start, and the stubs from before the request. */
static void before_launch(struct launch *launch) {
    if (setting(launch->environment, "PerfMapEnabled"))
        return;
    launch_add_to_variable(launch, VARIABLE, OUR_ONE);
    if (!setting(launch->environment, "PerfMapStubGranularity"))
        launch_add_to_variable(launch, STUBS_VARIABLE, G_STRINGIFY(STUBS_ONE_BY_ONE));
    if (working_folder_is_tmp() && !setting(launch->environment, "PerfMapJitDumpPath"))
        launch_add_to_variable(launch, "DOTNET_PerfMapJitDumpPath", "/var/tmp");
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          G_GNUC_UNUSED struct profile *profile) {
    if (!process_has_our_addition(process, VARIABLE) ||
        user_asked_for(process, VARIABLE, VARIABLE "=* " OLDER_VARIABLE "=*") ||
        process_has_word(process, OLDER_VARIABLE "=*"))
        return;
    /* Before .NET 8, the maps stay in /tmp wherever the jitdump goes. */
    const char *const folders[] = {process->tmp_folder, process->dump_folder};
    for (size_t i = 0; i < G_N_ELEMENTS(folders) && folders[i]; i++) {
        temporary_files_add(files, folders[i], FILE_JITDUMP, process->inner_pid, NULL);
        temporary_files_add(files, folders[i], FILE_PERF_MAP, process->inner_pid, NULL);
        temporary_files_add_pattern(files, folders[i], PERFINFO, process->inner_pid);
    }
}

static bool is_publishing(const struct attachment *attachment) {
    g_auto(GStrv) files = process_open_files(attachment->pid);
    for (char **file = files; *file; file++)
        if (!g_str_has_suffix(*file, DELETED_SUFFIX) &&
            (pid_in_path(*file, FILE_JITDUMP) || pid_in_path(*file, FILE_PERF_MAP)))
            return true;
    return false;
}

static bool has_finalizer(pid_t pid) {
    g_autoptr(GArray) threads = threads_of(pid);
    struct process_identity thread;
    for (guint i = 0; i < threads->len; i++)
        if (thread_identify(pid, g_array_index(threads, pid_t, i), &thread, NULL) &&
            strcmp(thread.name, ".NET Finalizer") == 0)
            return true;
    return false;
}

/* A request for the perf map crashes or hangs a runtime that is still starting, and .NET 8 names
 * its entry assembly long before it loads it. A single-file program maps no such file, so it is
 * given time; the finalizer shows that it was not suspended at its start. */
static bool wait_until_started(struct attachment *attachment, struct dotnet_info *info,
                               GError **error) {
    int64_t deadline = attachment->identity.started + (int64_t)START_SECONDS * G_USEC_PER_SEC;
    if (!attachment->was_running)
        deadline = g_get_real_time() + (int64_t)START_SECONDS * G_USEC_PER_SEC;
    for (;; g_usleep(RETRY_US)) {
        g_clear_error(error);
        enum dotnet_reply reply = dotnet_ask_info(attachment->pid, info, error);
        if (reply != DOTNET_DONE && reply != DOTNET_NO_SOCKET)
            return false;
        bool is_late = g_get_real_time() > deadline;
        g_autoptr(GArray) mappings =
            *info->entry_file ? process_mappings(attachment->pid, NULL) : NULL;
        if (*info->entry_file && (find_mapping(mappings, info->entry_file) ||
                                  (is_late && has_finalizer(attachment->pid))))
            return true;
        if (attachment->ending || !process_is_running(attachment->pid) || is_late)
            return !*error && fail_with(error, ERROR_SYSTEM, "it has not begun to run a program");
    }
}

static bool is_safe_to_ask(const struct dotnet_info *info, char **environment, GError **error) {
    if (info->major < 8)
        return fail_with(error, ERROR_UNSUPPORTED, "that takes .NET 8, and it has %u", info->major);
    if (info->major == 10 && info->minor == 0 && info->patch < FIRST_SAFE_PATCH_OF_10 &&
        !(number_setting(environment, "PerfMapStubGranularity") & STUBS_ONE_BY_ONE))
        return fail_with(error, ERROR_UNSUPPORTED, ".NET 10.0.%u might deadlock; 10.0.%d does not",
                         info->patch, FIRST_SAFE_PATCH_OF_10);
    return true;
}

static GStrv file_names(pid_t pid) {
    g_autofree char *perfinfo = g_strdup_printf(PERFINFO, pid);
    struct file_name_text dump = pm_file_name_format((struct file_name){FILE_JITDUMP, .pid = pid});
    struct file_name_text map = pm_file_name_format((struct file_name){FILE_PERF_MAP, .pid = pid});
    return g_strdupv((char *[]){dump.text, map.text, perfinfo, NULL});
}

/* The runtime would overwrite what it wrote for an earlier recording by another tool. */
static bool has_no_files(const struct attachment *attachment, const char *folder, GError **error) {
    if (attachment->folder < 0)
        return fail_with(error, ERROR_SYSTEM, "cannot reach its %s", folder);
    g_auto(GStrv) names = file_names(attachment->identity.inner_pid);
    struct stat status;
    for (char **name = names; *name; name++)
        if (fstatat(attachment->folder, *name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            !written_before(&status, attachment->identity.started))
            return fail_with(error, ERROR_SYSTEM, "it would overwrite its %s/%s; move that away",
                             folder, *name);
    return true;
}

/* Recorders of one process each lock a byte of the folder, and the last of them turns its files
 * off. Names that stopped early would be wrong for code that came later. */
static bool lock_folder(const struct attachment *attachment, int command, short type) {
    struct flock lock = {.l_type = type, .l_start = attachment->identity.inner_pid, .l_len = 1};
    return fcntl(attachment->folder, command, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool has_other_recorder(const struct attachment *attachment) {
    return lock_folder(attachment, F_OFD_GETLK, F_WRLCK);
}

/* What another tool has turned on is left to that tool. */
static enum dotnet_reply turn_on(struct attachment *attachment, const struct dotnet_info *info,
                                 char **environment, GError **error) {
    const char *folder = setting(environment, "PerfMapJitDumpPath") ?: "/tmp";
    int place = process_open_path(attachment->pid, folder);
    attachment->folder = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    close_if_open(place);
    bool is_on = is_publishing(attachment), is_shared = has_other_recorder(attachment);
    if (!is_shared && (is_on || !is_safe_to_ask(info, environment, error) ||
                       !has_no_files(attachment, folder, error)))
        return DOTNET_NOT_SENT;
    lock_folder(attachment, F_OFD_SETLK, F_RDLCK);
    return is_shared ? DOTNET_DONE : dotnet_enable_perf_map(attachment->pid, error);
}

static bool attach(struct attachment *attachment) {
    pid_t pid = attachment->pid;
    g_auto(GStrv) environment = process_strings(pid, "environ");
    bool is_chosen = attachment->launch ? setting(environment, "PerfMapEnabled") != NULL
                                        : number_setting(environment, "PerfMapEnabled") != 0;
    if (is_chosen || !process_identify(pid, &attachment->identity, NULL))
        return false;
    attachment->folder = -1;
    g_autoptr(GError) error = NULL;
    struct dotnet_info info;
    enum dotnet_reply reply = wait_until_started(attachment, &info, &error)
                                  ? turn_on(attachment, &info, environment, &error)
                                  : DOTNET_NOT_SENT;
    if (error && !attachment->ending && process_is_running(pid))
        attachment_note(attachment, "cannot have .NET process %d publish its code: %s", pid,
                        error->message);
    if (reply == DOTNET_DONE || reply == DOTNET_NO_ANSWER)
        return true;
    close_if_open(attachment->folder);
    return false;
}

/* .NET 8 never closes a jitdump, which would keep its room on the disk. */
static void empty_and_remove(const struct attachment *attachment, const char *name) {
    int file = openat(attachment->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fstat(file, &status) == 0 && status.st_uid == attachment->identity.user &&
        S_ISREG(status.st_mode) && status.st_nlink == 1 &&
        unlinkat(attachment->folder, name, 0) == 0)
        close_if_open(open(descriptor_path(file).text, O_WRONLY | O_TRUNC | O_CLOEXEC));
    close_if_open(file);
}

static void detach(struct attachment *attachment, G_GNUC_UNUSED struct temporary_files *files) {
    lock_folder(attachment, F_OFD_SETLK, F_UNLCK);
    if (has_other_recorder(attachment)) {
        close(attachment->folder);
        return;
    }
    struct process_identity now;
    g_autoptr(GError) error = NULL;
    if (process_identify(attachment->pid, &now, NULL) &&
        now.start_stack == attachment->identity.start_stack &&
        now.start_ticks == attachment->identity.start_ticks &&
        dotnet_disable_perf_map(attachment->pid, &error) != DOTNET_DONE &&
        process_is_running(attachment->pid))
        attachment_note(attachment, ".NET process %d may still be publishing its code: %s",
                        attachment->pid, error->message);
    g_auto(GStrv) names = file_names(attachment->identity.inner_pid);
    for (char **name = names; *name; name++)
        empty_and_remove(attachment, *name);
    close(attachment->folder);
}

static const char *remedy(const struct launched_process *process) {
    return number_setting(process->environment, "PerfMapEnabled")
               ? ".NET wrote no perf map; it needs a /tmp that it can write to, and before .NET 6 "
                 "the variable is " OLDER_VARIABLE
               : ".NET names its code if it is started with " VARIABLE "=1 " STUBS_VARIABLE
                 "=" G_STRINGIFY(STUBS_ONE_BY_ONE) ", and can write to /tmp";
}

const struct runtime runtime_dotnet = {
    .name = "dotnet",
    .kinds = kinds,
    .parse_name = parse,
    /* A single-file application has the runtime linked in, but maps its code in the same way. */
    .files = "libcoreclr.so memfd:doublemapper",
    .frame_pointers = FRAME_POINTERS_KEPT,
    .before_launch = before_launch,
    .attach = attach,
    .detach = detach,
    .remedy = remedy,
    .after_process = after_process,
};
