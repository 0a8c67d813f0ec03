#include <stdio.h>
#include <string.h>

#include "base/text.h"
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

/* As it was published, or as `list` prints it. */
static bool is_called(const char *bytes, const char *name) {
    g_autofree char *spelled = strchr(name, '\\') ? printable(bytes) : NULL;
    return strcmp(bytes, name) == 0 || g_strcmp0(spelled, name) == 0;
}

struct match {
    const struct code_symbol *latest;
    const struct code_symbol *rival; /* one that fits too, but is not the same symbol */
};

static void add_match(struct match *match, const struct code_symbol *symbol) {
    if (match->latest && strcmp(match->latest->symbol, symbol->symbol) != 0)
        match->rival = symbol;
    else if (!match->latest || symbol->span.since >= match->latest->span.since)
        match->latest = symbol;
}

/* The group may be left out. */
static struct match find_named(struct process_code *code, const char *name) {
    struct match whole = {0}, bare = {0};
    for (const struct code_symbol *symbol = process_code_next(code, NULL); symbol;
         symbol = process_code_next(code, symbol)) {
        if (is_called(symbol->symbol, name))
            add_match(&whole, symbol);
        else if (is_called(code_symbol_name(symbol), name))
            add_match(&bare, symbol);
    }
    return whole.latest ? whole : bare;
}

static enum exit_status probe_process(pid_t pid, const char *name) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcessCode) code = read_process_code(pid, &error);
    if (!code)
        return fail("%s", error->message);
    if (code->ended)
        return fail("only a running process can be probed");
    struct match match = find_named(code, name);
    const struct code_symbol *symbol = match.latest;
    if (match.rival)
        return fail("'%s' may be %s or %s", name, symbol->symbol, match.rival->symbol);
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
