#include <stdio.h>
#include <string.h>

#include "cli/ask.h"
#include "cli/process_code.h"
#include "daemon/items.h"
#include "profile/symbols/pattern.h"

static const GOptionEntry options[] = {
    OPTION_PID("Probe this process's code, not a stub of the daemon"),
    OPTION_JSON,
    OPTION_SOCKET,
    {0},
};

static void print_attach_point(const json_t *item) {
    puts(item_text(item, "probe"));
}

/* Of the live symbols with that name, the newest. */
static const struct code_symbol *find_symbol(struct process_code *code, const char *text,
                                             GError **error) {
    g_autoptr(GPtrArray) symbols = live_symbols(code);
    g_autoptr(GPtrArray) names = names_of(symbols);
    const char *name = choose_symbol(text, names, code->pid, error);
    const struct code_symbol *newest = NULL;
    for (guint i = 0; name && i < symbols->len; i++) {
        const struct code_symbol *symbol = symbols->pdata[i];
        if (strcmp(symbol->symbol, name) == 0 &&
            (!newest || symbol->span.since >= newest->span.since))
            newest = symbol;
    }
    return newest;
}

static enum exit_status probe_process(pid_t pid, const char *name) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcessCode) code = read_process_code(pid, &error);
    if (!code)
        return fail("%s", error->message);
    if (code->ended)
        return fail("cannot probe process %d: it has ended", pid);
    const struct code_symbol *symbol = find_symbol(code, name, &error);
    if (!symbol)
        return fail("%s", error->message);
    struct probe_point point;
    if (!process_code_probe_point(code, symbol, &point))
        return fail("%s is in anonymous memory, which takes no uprobe; 'stubscope trace' can count "
                    "its calls",
                    symbol->symbol);
    g_autofree char *image = process_image_path(pid, point.image, &error);
    json_t *item =
        image ? probe_item(symbol->symbol, image, point.symbol, point.offset, &error) : NULL;
    if (!item)
        return fail("%s", error->message);
    print_item(item, print_attach_point);
    return STATUS_OK;
}

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    if (common_options.pid)
        return probe_process(common_options.pid, operands[0]);
    return relay(json_pack("{ss so}", "command", "probe", "symbol", json_text(operands[0])),
                 print_attach_point);
}

const struct command command_probe = {
    .name = "probe",
    .operands = "SYMBOL",
    .summary = "Print a symbol's attach point for bpftrace",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
