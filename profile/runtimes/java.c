/* HotSpot publishes through our agent, which is named at its start or attached later. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "jvmti/attach/attach.h"
#include "jvmti/attach/public_agent.h"
#include "profile/runtimes/runtime.h"

/* Every JVM reads it, also one that a script or another JVM starts. */
#define VARIABLE "JAVA_TOOL_OPTIONS"
#define FRAME_POINTERS "-XX:+PreserveFramePointer"
#define NO_FRAME_POINTERS "-XX:-PreserveFramePointer"
#define ASKS_FOR_AGENT "*-agentpath:*" JVM_AGENT_NAME "* *-agentlib:stubscope-jvmti*"

/* We have no use for a perf map, and its name may be another agent's. */
#define OUR_SINKS "=sinks=journal+jitdump+ring"

static const char *const option_variables[] = {VARIABLE, "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};

/* Of an agent that other users cannot read; otherwise NULL. */
static char *public_copy;

static bool recognize(const char *path) {
    return file_name_matches(path, "libjvm.so");
}

static bool user_wrote(const struct launched_process *process, const char *patterns) {
    for (size_t i = 0; i < G_N_ELEMENTS(option_variables); i++)
        if (user_asked_for(process, option_variables[i], patterns))
            return true;
    return false;
}

/* NULL, with an error, if a JVM could not load it: that would stop the JVM from starting. */
static char *agent_option(const struct launch *launch, GError **error) {
    g_autofree char *agent = public_copy ? g_strdup(public_copy) : jvm_agent_path(error);
    if (!agent)
        return NULL;
    if (strpbrk(agent, "=\"")) {
        fail_with(error, ERROR_UNSUPPORTED, "-agentpath cannot name %s, for its = or \"", agent);
        return NULL;
    }
    const char *quote = strpbrk(agent, " \t\n'") ? "\"" : "";
    return g_strdup_printf("%s-agentpath:%s%s%s", quote, agent,
                           launch_variable(launch, "STUBSCOPE_SINKS") ? "" : OUR_SINKS, quote);
}

static void before_launch(struct launch *launch, G_GNUC_UNUSED struct profile *profile) {
    /* The first load of the agent fixes its folder, so the user's own must stay the first. */
    bool has_agent = user_wrote(&(struct launched_process){.launch = launch}, ASKS_FOR_AGENT);
    /* Root's command may become any user, whose JVM would not start without its agent. */
    if (!has_agent && geteuid() == 0)
        public_copy = jvm_agent_copy_if_private();
    g_autofree char *agent = has_agent ? NULL : agent_option(launch, NULL);
    g_autofree char *options = g_strjoin(" ", FRAME_POINTERS, agent, NULL);
    launch_add_to_variable(launch, VARIABLE, options);
}

static void before_sampling(pid_t pid, struct profile *profile) {
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) messages = jvm_attach(pid, &(struct jvm_attach_options){0}, &error);
    if (!messages)
        profile_note(profile, "cannot load the agent: %s", error->message);
    for (char **message = messages; message && *message; message++)
        profile_note(profile, "%s", *message);
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          struct profile *profile) {
    if (user_wrote(process, NO_FRAME_POINTERS))
        profile_note(profile, "a JVM ran with " NO_FRAME_POINTERS ", so its stacks will be short");
    if (user_wrote(process, ASKS_FOR_AGENT) || launch_variable(process->launch, "STUBSCOPE_SINKS"))
        return;
    g_autoptr(GError) error = NULL;
    g_autofree char *option = agent_option(process->launch, &error);
    if (!option) {
        profile_note(profile, "a JVM ran without the agent: %s", error->message);
    } else if (!process_has_our_addition(process, VARIABLE)) {
        if (process_matters(process))
            profile_note(profile, "a JVM ran without the " VARIABLE " that stubscope record sets, "
                                  "so its code has no names and its stacks will be short");
    } else if (process->dump_folder) {
        temporary_files_add(files, process->dump_folder, FILE_JITDUMP, process->inner_pid, NULL);
        temporary_files_add(files, process->dump_folder, FILE_JOURNAL, process->inner_pid, NULL);
    }
}

static void clean_up(const struct launch *launch) {
    /* A survivor has the copy's name in its environment, and may yet start a JVM. */
    if (public_copy && !launch->outlived)
        unlink(public_copy);
    g_clear_pointer(&public_copy, g_free);
}

const struct runtime runtime_java = {
    .recognize = recognize,
    .before_launch = before_launch,
    .before_sampling = before_sampling,
    .after_process = after_process,
    .clean_up = clean_up,
};
