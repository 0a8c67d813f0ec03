#include "base/process.h"
#include "cli/command.h"
#include "jvmti/attach/lease.h"
#include "jvmti/attach/target.h"

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    g_autoptr(GError) error = NULL;
    pid_t pid;
    if (!parse_pid(operands[0], &pid, &error))
        return fail_usage("%s", error->message);
    g_autoptr(GArray) mappings = process_mappings(pid, &error);
    if (!mappings)
        return fail("%s", error->message);
    if (!find_mapping(mappings, "*/libjvm.so"))
        return fail("process %d is not a JVM", pid);
    if (!jvm_has_agent(pid)) {
        notice("JVM %d has no agent", pid);
        return STATUS_OK;
    }
    return jvm_detach(pid, &error) ? STATUS_OK : fail("%s", error->message);
}

const struct command command_detach = {
    .name = "detach",
    .operands = "PID",
    .summary = "Stop the agent in a running JVM, and remove its files",
    .min_operands = 1,
    .max_operands = 1,
    .options = (const GOptionEntry[]){G_OPTION_ENTRY_NULL},
    .run = run,
};
