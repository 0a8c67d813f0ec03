#include <stdio.h>
#include <string.h>

#include "cli/ask.h"
#include "cli/process_code.h"
#include "daemon/items.h"

static const GOptionEntry options[] = {
    OPTION_PID("Probe this process's code, not a stub of the daemon"),
    OPTION_JSON,
    OPTION_SOCKET,
    {0},
};

static void print_attach_point(const json_t *item) {
    puts(item_text(item, "probe"));
}

/* The group may be left out. Of several symbols with one name, the latest. */
static const struct code_symbol *find_named(const struct code_table *table, const char *name) {
    const struct code_symbol *best = NULL;
    bool best_is_exact = false;
    for (const struct code_symbol *symbol = code_table_next(table, 0); symbol;
         symbol = code_table_next(table, symbol->span.address + symbol->span.size)) {
        bool exact = strcmp(symbol->symbol, name) == 0;
        if (!exact && (best_is_exact || strcmp(code_symbol_name(symbol), name) != 0))
            continue;
        if (!best || exact != best_is_exact || symbol->span.since >= best->span.since)
            best = symbol;
        best_is_exact = exact;
    }
    return best;
}

static enum exit_status probe_process(pid_t pid, const char *name) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcessCode) code = process_code_read(pid, &error);
    if (!code)
        return fail("%s", error->message);
    if (code->ended)
        return fail("only a running process can be probed");
    const struct code_symbol *symbol = find_named(code->table, name);
    if (!symbol)
        return fail("process %d has no symbol '%s'; 'stubscope list -p %d' shows them", pid, name,
                    pid);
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
    return relay(json_pack("{ss ss}", "command", "probe", "symbol", operands[0]),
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
