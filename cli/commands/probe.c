#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/ask.h"
#include "cli/process_code.h"
#include "cli/trace/entry_point.h"
#include "daemon/items.h"
#include "jvmti/attach/attach.h"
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

struct found_symbol {
    const struct code_symbol *newest; /* of those with the name, machine code first; or NULL */
    unsigned namesakes;
    bool is_bytecode;
};

static struct found_symbol find_symbol(struct process_code *code, const char *text,
                                       GError **error) {
    g_autoptr(GPtrArray) symbols = live_symbols(code);
    g_autoptr(GPtrArray) names = names_of(symbols);
    g_autoptr(GArray) mappings = NULL;
    const char *name = choose_symbol(text, names, code->pid, error);
    struct found_symbol found = {.is_bytecode = true};
    for (guint i = 0; name && i < symbols->len; i++) {
        const struct code_symbol *symbol = symbols->pdata[i];
        if (strcmp(symbol->symbol, name) != 0)
            continue;
        found.namesakes += found.newest != NULL;
        bool bytecode = is_bytecode(code, symbol, &mappings);
        if (found.is_bytecode || (!bytecode && symbol->span.since >= found.newest->span.since)) {
            found.newest = symbol;
            found.is_bytecode = bytecode;
        }
    }
    return found;
}

#ifdef __x86_64__
#define WATCHED_BYTES 8 /* the only length that the kernel takes for an instruction */
#else
#define WATCHED_BYTES 4
#endif

static const char *why_no_watchpoint(const struct process_code *code, struct found_symbol found) {
    const char *name = found.newest->symbol;
    /* A watchpoint would see only the launcher's thread, which runs no Java. */
    if (jvm_has_agent(code->pid))
        return "it is in anonymous memory; 'stubscope attach --probes' moves a JVM's stubs out of "
               "that, and a method is probed by its name without the tier";
    if (found.is_bytecode)
        return IS_BYTECODE;
    return why_not_called(name) ?: found.namesakes ? why_namesakes_differ(code, name) : NULL;
}

static enum exit_status print_watchpoint(struct process_code *code, struct found_symbol found) {
    const struct code_symbol *symbol = found.newest;
    const char *obstacle = why_no_watchpoint(code, found);
    if (obstacle)
        return fail("cannot probe %s: %s", symbol->symbol, obstacle);
    uint64_t entry = entry_point_of(code, symbol);
    print_item(json_pack("{so so so si}", "symbol", json_text(symbol->symbol), "probe",
                         json_sprintf("watchpoint:0x%" PRIx64 ":%d:x", entry, WATCHED_BYTES),
                         "address", json_hex(entry), "thread", code->pid),
               print_attach_point);
    notice("%s is in anonymous memory, so this is a hardware watchpoint. Under 'bpftrace -p %d' it "
           "sees only the main thread, and only this copy of the code",
           symbol->symbol, code->pid);
    return STATUS_OK;
}

static enum exit_status probe_process(pid_t pid, const char *name) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcessCode) code = read_process_code(pid, &error);
    if (!code)
        return fail("%s", error->message);
    if (code->ended)
        return fail("cannot probe process %d: it has ended", pid);
    struct found_symbol found = find_symbol(code, name, &error);
    const struct code_symbol *symbol = found.newest;
    if (!symbol)
        return fail("%s", error->message);
    struct probe_point point;
    if (!process_code_probe_point(code, symbol, &point))
        return print_watchpoint(code, found);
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
