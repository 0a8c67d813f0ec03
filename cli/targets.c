#include "cli/targets.h"

#include "base/error.h"
#include "profile/runtimes/runtime.h"

#define CHOICES "-p PID, --cgroup PATH, --unit NAME, --all or -- COMMAND"

struct targets chosen_targets;

gboolean store_target(const char *option, const char *value, G_GNUC_UNUSED gpointer unused,
                      GError **error) {
    enum target_kind kind = g_str_equal(option, "--all")      ? TARGET_ALL
                            : g_str_equal(option, "--unit")   ? TARGET_UNIT
                            : g_str_equal(option, "--cgroup") ? TARGET_CGROUP
                                                              : TARGET_PROCESSES;
    if (chosen_targets.kind && (kind != TARGET_PROCESSES || kind != chosen_targets.kind))
        return fail_with(error, ERROR_MALFORMED,
                         "record takes one of " CHOICES ", and only -p may be repeated");
    chosen_targets.kind = kind;
    if (value && !*value)
        return fail_with(error, ERROR_MALFORMED, "the value of %s is empty", option);
    if (kind != TARGET_PROCESSES) {
        chosen_targets.name = g_strdup(value);
        return TRUE;
    }
    pid_t pid;
    if (!parse_pid(value, &pid, error))
        return FALSE;
    chosen_targets.pids = chosen_targets.pids ?: g_array_new(FALSE, FALSE, sizeof pid);
    g_array_append_val(chosen_targets.pids, pid);
    return TRUE;
}

enum exit_status check_targets(bool has_command, bool wall, char **published) {
    enum target_kind kind = chosen_targets.kind;
    if (has_command == (kind != TARGET_NONE))
        return fail_usage("record needs one of " CHOICES);
    if (wall && !has_command && kind != TARGET_PROCESSES)
        return fail_usage("--wall needs -p or a command");
    for (char **name = published; !has_command && name && *name; name++) {
        if (!runtime_by_name(*name, NULL)->attach)
            return fail_usage("--publish %s needs a command: that runtime reads its switch when it "
                              "starts",
                              *name);
    }
    return STATUS_OK;
}
