#include "profile/runtimes/java_agent.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "jvmti/agent/messages.h"
#include "jvmti/attach/lease.h"
#include "jvmti/attach/libjvm.h"
#include "jvmti/attach/target.h"
#include "jvmti/attach/threads.h"
#include "profile/runtimes/java_options.h"

/* A JVM that ends before either is left alone. Later, more of its code would have been compiled
 * with coarse scopes, and a garbage collection would have cost it its history. */
#define ATTACH_AFTER_CPU_NS (NS_PER_SECOND / 10)
#define ATTACH_AFTER_NS (NS_PER_SECOND / 2)
#define PAUSE_US 5000

#define ALLOWING_FLAG "-XX:+EnableDynamicAgentLoading"
#define OR_PUBLISH ", or record with --publish java"

struct java_attachment {
    struct jvm_lease *lease; /* NULL if it ended too soon */
    bool owns_files;
    bool was_cut_short; /* its end or the recording's came during the attach */
    char *remedy;       /* if it has no agent */
};

static bool user_chose_sinks(const struct launch *launch) {
    return launch && launch_variable(launch, "STUBSCOPE_SINKS");
}

/* A JVM that may write an archive at its end refuses to start with an agent, but takes one later.
 * The minimal JVM has no JVMTI, and the log would show our argument. */
static bool may_start_with_agent(const struct java_options *options) {
    static const char *const obstacles[] = {
        "ArchiveClassesAtExit",
        "AutoCreateSharedArchive",
        "RecordDynamicDumpInfo",
        "-minimal\n",
        "-XXaltjvm",
        ":arguments",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(obstacles); i++)
        if (java_options_have(options, obstacles[i]))
            return false;
    return !options->incomplete && !java_options_saving_state(options) &&
           !java_options_have_agent(options);
}

void java_before_launch(struct launch *launch) {
    g_autofree char *program = g_find_program_in_path(launch->arguments[0]);
    const char *prefix = program ? launcher_option_prefix(program) : NULL;
    if (!prefix)
        return;
    g_autoptr(JavaOptions) options =
        java_options_read(getpid(), launch->arguments, launch->environment);
    g_autofree char *agent = jvm_agent_path(NULL);
    if (!agent || strpbrk(agent, "= ") || access(agent, R_OK) != 0 ||
        !may_start_with_agent(options))
        return;
    g_autofree char *option =
        g_strconcat(prefix, "-agentpath:", agent, "=temporary",
                    user_chose_sinks(launch) ? "" : ",sinks=" JVM_TEMPORARY_SINKS, NULL);
    launch_add_options(launch, option);
}

static bool started_with_our_argument(const struct attachment *attachment) {
    const struct launch *launch = attachment->launch;
    return launch && launch->pid == attachment->pid && launch->arguments[1] &&
           strstr(launch->arguments[1], JVM_AGENT_NAME "=temporary");
}

static char *too_short(const struct java_options *options) {
    return g_strconcat("it, or the recording, ended before the agent was in place; ",
                       may_start_with_agent(options)
                           ? "start it with -agentpath:$(stubscope agent java)"
                           : "record a longer run",
                       NULL);
}

/* False if the JVM or the recording ends first. */
static bool wait_until_it_matters(const struct attachment *attachment) {
    clockid_t clock;
    if (clock_getcpuclockid(attachment->pid, &clock) != 0)
        return false;
    bool touched = false;
    for (struct timespec used; !attachment->ending && clock_gettime(clock, &used) == 0;) {
        touched = touched || touch_thread_stacks(attachment->pid);
        if (used.tv_sec > 0 || (uint64_t)used.tv_nsec >= ATTACH_AFTER_CPU_NS ||
            clock_now_ns() - attachment->began >= ATTACH_AFTER_NS)
            return process_is_running(attachment->pid);
        g_usleep(touched ? PAUSE_US : PAUSE_US / 10);
    }
    return false;
}

static bool is_same_file(pid_t pid, const char *name, const char *other_path) {
    g_autofree char *path = process_path(pid, name);
    struct stat one, other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && same_file(&one, &other);
}

/* The flag counts only on the command line, to which `java` adds one of the variables. */
static bool allows_agents_quietly(const struct launched_process *process) {
    g_autofree char *program = process_read_link(process->pid, "exe");
    const char *added = g_environ_getenv(process->environment, "JDK_JAVA_OPTIONS");
    g_auto(GStrv) environment = added && program && g_str_has_suffix(program, "/java")
                                    ? g_environ_setenv(NULL, "JDK_JAVA_OPTIONS", added, TRUE)
                                    : NULL;
    g_autoptr(JavaOptions) options =
        java_options_read(process->pid, process->arguments, environment);
    return java_options_have(options, "\n" ALLOWING_FLAG "\n");
}

/* From JDK 21, an attach is announced on the standard error. Where the command has redirected that,
 * the lines would get into its output or its files, or to a script that reads them. */
static bool warning_would_be_captured(const struct launched_process *process,
                                      const struct java_options *options, int libjvm_fd) {
    bool goes_nowhere_new = is_same_file(process->pid, "fd/2", "/proc/self/fd/2") ||
                            is_same_file(process->pid, "fd/2", "/dev/null");
    if ((goes_nowhere_new && !java_options_have(options, "+DisplayVMOutputToStdout")) ||
        allows_agents_quietly(process))
        return false;
    return libjvm_fd < 0 || file_contains(libjvm_fd, "agent has been loaded dynamically");
}

static bool has_root_in_working_folder(pid_t pid) {
    g_autofree char *root = process_read_link(pid, "root");
    g_autofree char *folder = process_read_link(OWN_PROCESS, "cwd");
    return root && folder && strcmp(root, "/") != 0 && g_str_has_prefix(root, folder) &&
           strchr("/", root[strlen(folder)]);
}

/* What an attach could change about a command, and the remedy; or NULL. */
static const char *side_effect(const struct launched_process *process,
                               const struct java_options *options, const GArray *mappings,
                               int libjvm_fd) {
    g_autofree char *tmp = process_root_path(process->pid, "/tmp");
    if (is_same_file(process->pid, "cwd", tmp) || is_same_file(OWN_PROCESS, "cwd", tmp) ||
        has_root_in_working_folder(process->pid))
        return "an attach puts files into the JVM's /tmp, and here that is in the working folder; "
               "run it in another folder" OR_PUBLISH;
    if (!find_mapping(mappings, "*/libjli.so"))
        return "it embeds a JVM, and may have its own use for the SIGQUIT that an attach sends; "
               "if it has none, record with --publish java";
    if (warning_would_be_captured(process, options, libjvm_fd))
        return "the JVM would warn of an attach in output that the command redirects; give it "
               "the argument " ALLOWING_FLAG OR_PUBLISH;
    return NULL;
}

static char *reason_to_leave_alone(const struct attachment *attachment,
                                   const struct java_options *options) {
    g_autoptr(GArray) mappings = process_mappings(attachment->pid, NULL);
    const struct process_mapping *libjvm = find_mapping(mappings, "*/libjvm.so");
    SCOPED_FD libjvm_fd = libjvm ? process_open_mapped(attachment->pid, libjvm, NULL) : -1;
    /* First, since every other remedy would be in vain, and -agentpath might stop it. */
    const char *misfit = libjvm_misfit(libjvm_fd, jvm_has_agent(attachment->pid));
    if (misfit)
        return g_strdup(misfit);
    const char *saving = java_options_saving_state(options);
    if (saving)
        return g_strdup_printf("an agent would disturb what the JVM saves with %s; record a run "
                               "without that",
                               saving);
    /* Of one that has ended, or is closed to us, the attach will tell. */
    if (!libjvm || !attachment->launch || launch_publishes(attachment->launch, runtime_java.name))
        return NULL;
    return g_strdup(side_effect(attachment->process, options, mappings, libjvm_fd));
}

static void load_agent(struct attachment *attachment, const struct java_options *options,
                       bool was_publishing) {
    const struct jvm_attach_options request = {
        .sinks = user_chose_sinks(attachment->launch) ? NULL : JVM_TEMPORARY_SINKS,
        .temporary = true,
        .patient = !attachment->process->delays_recording,
        .cancelled = &attachment->ending,
    };
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) messages = jvm_attach(attachment->pid, &request, &error);
    for (char **message = messages; message && *message; message++)
        attachment_note(attachment, "%s", *message);
    if (messages || was_publishing)
        return;
    struct java_attachment *java = attachment->java;
    java->was_cut_short = attachment->ending || strstr(error->message, MESSAGE_ENDED) ||
                          (!attachment->was_running && jvm_is_ending(attachment->pid));
    java->remedy = java->was_cut_short
                       ? too_short(options)
                       : g_strconcat("cannot load the agent: ", error->message, NULL);
}

/* As launchers ask it to. Behind a class or a jar, the word is the program's. */
static bool only_prints_version(const struct launched_process *process) {
    char **word = process->arguments;
    while (word && *word && *++word && **word == '-')
        if (g_str_equal(*word, "-version"))
            return true;
    return false;
}

bool java_attach(struct attachment *attachment) {
    struct java_attachment *java = attachment->java = g_new0(struct java_attachment, 1);
    const struct launched_process *process = attachment->process;
    if (started_with_our_argument(attachment)) {
        java->lease = jvm_lease_take(process->pid);
        java->owns_files = true;
        return true;
    }
    g_autoptr(JavaOptions) options =
        java_options_read(process->pid, process->arguments, process->environment);
    if (!attachment->was_running && !wait_until_it_matters(attachment)) {
        if (!only_prints_version(process))
            java->remedy = reason_to_leave_alone(attachment, options) ?: too_short(options);
        return true;
    }
    java->lease = jvm_lease_take(process->pid);
    bool is_publishing = jvm_is_publishing(process->pid);
    if (!attachment->was_running &&
        (is_publishing || java_options_have_agent(options) || only_prints_version(process)))
        return true;
    java->remedy = is_publishing ? NULL : reason_to_leave_alone(attachment, options);
    java->owns_files = !is_publishing && !java->remedy;
    if (!java->remedy)
        load_agent(attachment, options, is_publishing);
    return true;
}

void java_explain_attach(const struct attachment *attachment) {
    const struct java_attachment *java = attachment->java;
    const struct launched_process *process = attachment->process;
    /* One that was not looked at in time may have had the user's own agent. */
    bool had_own_agent = !java->lease && process_published(process);
    /* Its few samples would otherwise be blamed on the runtime alone. */
    bool is_half_named = java->was_cut_short && process->journal_folder;
    if (java->remedy && !had_own_agent &&
        (attachment->was_running || is_half_named || process_matters(process)))
        note_unnamed(process, "%s", java->remedy);
}

void java_detach(struct attachment *attachment, struct temporary_files *files) {
    g_autofree struct java_attachment *java = attachment->java;
    g_free(java->remedy);
    const struct launched_process *process = attachment->process;
    g_autoptr(GError) error = NULL;
    enum lease_end end = java->lease ? jvm_lease_end(java->lease, &error) : LEASE_RELEASED;
    if (error && java->owns_files)
        attachment_note(attachment, "%s", error->message);
    if (end != LEASE_JVM_ENDED || !java->owns_files || user_chose_sinks(attachment->launch))
        return;
    if (process->journal_folder)
        temporary_files_add(files, process->journal_folder, FILE_JOURNAL, process->inner_pid, NULL);
}
