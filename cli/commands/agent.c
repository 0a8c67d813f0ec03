#include <stdio.h>
#include <string.h>

#include "base/installed.h"
#include "cli/command.h"
#include "jvmti/attach/attach.h"
#include "v8/files.h"

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    bool is_node = strcmp(operands[0], "node") == 0;
    if (!is_node && strcmp(operands[0], "java") != 0)
        return fail_usage("there is no agent for '%s'; give node or java", operands[0]);
    g_autoptr(GError) error = NULL;
    g_autofree char *path =
        is_node ? installed_library(V8_AGENT_NAME, &error) : jvm_agent_path(&error);
    if (!path)
        return fail("%s", error->message);
    puts(path);
    return STATUS_OK;
}

const struct command command_agent = {
    .name = "agent",
    .operands = "node|java",
    .summary = "Print the path of an agent, for node --require or java -agentpath",
    .min_operands = 1,
    .max_operands = 1,
    .options = (const GOptionEntry[]){G_OPTION_ENTRY_NULL},
    .run = run,
};
