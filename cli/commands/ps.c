#include <stdio.h>

#include "cli/ask.h"

static const GOptionEntry options[] = {OPTION_JSON, OPTION_SOCKET, {0}};

static void print_heading(void) {
    static bool printed;
    if (!printed && !common_options.json)
        printf("%7s %6s %-7s %9s %9s %7s  %s\n", "PID", "UID", "STATE", "SYMBOLS", "RETIRED",
               "LOST", "COMMAND");
    printed = true;
}

static void print_process(const json_t *item) {
    print_heading();
    printf("%7lld %6lld %-7s %9lld %9lld %7lld  %s", item_number(item, "pid"),
           item_number(item, "uid"), item_text(item, "state"), item_number(item, "symbols"),
           item_number(item, "retired"), item_number(item, "lost"), item_text(item, "command"));
    if (item_number(item, "inner_pid") != item_number(item, "pid"))
        printf(" (pid %lld in its namespace)", item_number(item, "inner_pid"));
    puts(json_is_true(json_object_get(item, "complete")) ? "" : " (some code is missing)");
}

static enum exit_status run(G_GNUC_UNUSED int count, G_GNUC_UNUSED char **operands) {
    enum exit_status status = relay(json_pack("{ss}", "command", "ps"), print_process);
    if (status == STATUS_OK)
        print_heading();
    return status;
}

const struct command command_ps = {
    .name = "ps",
    .summary = "List the processes that publish code",
    .options = options,
    .run = run,
};
