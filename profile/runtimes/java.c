/* HotSpot publishes through our agent, which is named at its start or attached later. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/proc_files.h"
#include "jvmti/attach/attach.h"
#include "jvmti/attach/public_agent.h"
#include "profile/runtimes/runtime.h"

/* Every JVM reads it, also one that a script or another JVM starts. */
#define VARIABLE "JAVA_TOOL_OPTIONS"
#define ASKS_FOR_AGENT "*-agentpath:*" JVM_AGENT_NAME "* *-agentlib:stubscope-jvmti*"

/* We have no use for a perf map, and its name may be another agent's. */
#define OUR_SINKS "=sinks=journal+jitdump+ring"
#define TIER_PREFIX " [tier "

static const char *const option_variables[] = {VARIABLE, "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};

/* A copy of the agent that every user can read, if the original is private; otherwise NULL. */
static char *public_copy;

/* Our agent's names, which libstubgen shares, then jcmd's and perf-map-agent's. */
static const struct kind_rule kinds[] = {
    {"Interpreter", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"Interpreter::*", FRAME_INTERPRETER, FROM_ANYWHERE},
    {"StubRoutines*", FRAME_STUB, FROM_ANYWHERE},
    {"SharedRuntime::*_blob", FRAME_STUB, FROM_ANYWHERE},
    {"call_stub", FRAME_STUB, FROM_ANYWHERE},
    {"I2C/C2I adapters*", FRAME_STUB, FROM_ANYWHERE},
    {"itable stub*", FRAME_STUB, FROM_ANYWHERE},
    {"vtable stub*", FRAME_STUB, FROM_ANYWHERE},
    {"itable chunks", FRAME_STUB, FROM_ANYWHERE},
    {"vtable chunks", FRAME_STUB, FROM_ANYWHERE},
    {"L*;::*", FRAME_COMPILED, FROM_ANYWHERE},
    {0},
};

/* Every spelling of a method has a class: "A.run", "LA;::run" or "LA;run()V". */
bool may_be_java_method(const char *name) {
    return strpbrk(name, ".;");
}

static bool begins_with_class(const char *name) {
    size_t length = strcspn(name, " :<>(");
    return length > 0 && g_str_has_prefix(name + length, "::");
}

bool frame_name_lists_inlined_calls(const char *name) {
    const char *arrow = strstr(name, INLINED_CALL_SEPARATOR);
    return arrow && begins_with_class(name) &&
           begins_with_class(arrow + strlen(INLINED_CALL_SEPARATOR));
}

bool name_includes_semicolon(const char *name, const char *semicolon) {
    return *name == 'L' && name[strcspn(name, ";: .")] == ';' && g_str_has_prefix(semicolon, ";::");
}

/* "package.Class.method", and from the agent " [tier 4]", " [tier 4, OSR]" or " [native]". */
static bool parse(const char *symbol, struct parsed_name *name) {
    /* A lead-in runs on into the bytecode of the same name. */
    name->needs_group = g_str_has_prefix(symbol, "InterpreterLeadIn::");
    const char *space = strchr(symbol, ' ');
    const char *tier = space ? strstr(space, TIER_PREFIX) : NULL;
    if (tier) {
        name->function_end = tier;
        name->tier = tier[strlen(TIER_PREFIX)] == '4' ? TIER_OPTIMIZING : TIER_BASELINE;
        name->is_osr = g_str_has_suffix(tier, ", OSR]");
    } else if (space && g_str_has_suffix(space, " [native]")) {
        name->function_end = strrchr(space, ' ');
    } else if (space || strchr(symbol, ':')) {
        return false;
    }
    /* Our interpreter adds the descriptor of an overloaded method. */
    name->short_end = memchr(symbol, '(', (size_t)(name->function_end - symbol));
    const char *method = behind_last('.', symbol, name->short_end ?: name->function_end);
    if (method > symbol)
        name->short_start = behind_last('.', symbol, method - 1);
    return true;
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
        fail_with(error, ERROR_UNSUPPORTED, "-agentpath takes no path with = or \" in it; move %s",
                  agent);
        return NULL;
    }
    const char *quote = strpbrk(agent, " \t\n'") ? "\"" : "";
    return g_strdup_printf("%s-agentpath:%s%s%s", quote, agent,
                           launch_variable(launch, "STUBSCOPE_SINKS") ? "" : OUR_SINKS, quote);
}

static void before_launch(struct launch *launch) {
    /* The first load of the agent fixes its folder, so the user's own must stay the first. */
    bool has_agent = user_wrote(&(struct launched_process){.launch = launch}, ASKS_FOR_AGENT);
    /* Root's command may become any user, whose JVM would not start without its agent. */
    if (!has_agent && geteuid() == 0)
        public_copy = jvm_agent_copy_if_private();
    g_autofree char *agent = has_agent ? NULL : agent_option(launch, NULL);
    if (agent)
        launch_add_to_variable(launch, VARIABLE, agent);
}

static bool attach(struct attachment *attachment) {
    if (!attachment->was_running)
        return false;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) messages = jvm_attach(attachment->pid, &(struct jvm_attach_options){0}, &error);
    if (!messages)
        attachment_note(attachment, "cannot load the agent: %s", error->message);
    for (char **message = messages; message && *message; message++)
        attachment_note(attachment, "%s", *message);
    return messages != NULL;
}

static void after_process(const struct launched_process *process, struct temporary_files *files,
                          struct profile *profile) {
    if (user_wrote(process, ASKS_FOR_AGENT) || launch_variable(process->launch, "STUBSCOPE_SINKS"))
        return;
    g_autoptr(GError) error = NULL;
    g_autofree char *option = agent_option(process->launch, &error);
    if (!option) {
        profile_note(profile, "a JVM ran without the agent: %s", error->message);
    } else if (!process_has_our_addition(process, VARIABLE)) {
        if (process_matters(process))
            profile_note(profile, "a JVM ran without the " VARIABLE " that stubscope record sets, "
                                  "so its code has no names and its stacks are incomplete");
    } else if (process->dump_folder) {
        temporary_files_add(files, process->dump_folder, FILE_JITDUMP, process->inner_pid, NULL);
        temporary_files_add(files, process->dump_folder, FILE_JOURNAL, process->inner_pid, NULL);
    }
}

static void clean_up(const struct launch *launch) {
    /* A descendant that still runs has the copy's path in its environment, and may start a JVM. */
    if (public_copy && !launch->outlived)
        unlink(public_copy);
    g_clear_pointer(&public_copy, g_free);
}

static bool has_option(char **arguments, char **environment, const char *option) {
    for (size_t i = 0; environment && i < G_N_ELEMENTS(option_variables); i++)
        if (strstr(g_environ_getenv(environment, option_variables[i]) ?: "", option))
            return true;
    return arguments && g_strv_contains((const char *const *)arguments, option);
}

static bool keeps_frame_pointers(char **arguments, char **environment) {
    return has_option(arguments, environment, "-XX:+PreserveFramePointer") &&
           !has_option(arguments, environment, "-XX:-PreserveFramePointer");
}

const struct runtime runtime_java = {
    .name = "java",
    .kinds = kinds,
    .parse_name = parse,
    .files = "libjvm.so",
    .frame_pointers = FRAME_POINTERS_MISLEAD,
    .keeps_frame_pointers = keeps_frame_pointers,
    .before_launch = before_launch,
    .attach = attach,
    .after_process = after_process,
    .clean_up = clean_up,
};
