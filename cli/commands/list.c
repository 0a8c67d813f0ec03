#include "cli/ask.h"
#include "cli/process_code.h"
#include "daemon/items.h"

static const GOptionEntry options[] = {
    OPTION_PID("List this process's code, not the daemon's stubs"),
    OPTION_JSON,
    OPTION_SOCKET,
    {0},
};

static enum exit_status list_from_files(void) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcessCode) code = read_process_code(common_options.pid, &error);
    if (!code)
        return fail("%s", error->message);
    for (const struct code_symbol *symbol = NULL; (symbol = process_code_next(code, symbol));)
        print_item(symbol_item(facts_of_symbol(symbol)), print_symbol);
    return STATUS_OK;
}

static enum exit_status run(G_GNUC_UNUSED int count, G_GNUC_UNUSED char **operands) {
    g_autoptr(GError) error = NULL;
    if (ask_daemon(json_pack("{ss}", "command", "list"), print_symbol, &error))
        return STATUS_OK;
    return files_may_answer(error) ? list_from_files() : fail("%s", error->message);
}

const struct command command_list = {
    .name = "list",
    .summary = "List published code: address, size and symbol",
    .options = options,
    .run = run,
};
