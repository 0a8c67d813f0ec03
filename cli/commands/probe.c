#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cli/ask.h"
#include "cli/process_code.h"
#include "cli/trace/entry_point.h"
#include "cli/trace/java_methods.h"
#include "daemon/items.h"
#include "profile/runtimes/names.h"
#include "profile/symbols/pattern.h"

static gboolean wants_exit;

static const GOptionEntry options[] = {
    OPTION_PID("Probe this process's code, not a stub of the daemon"),
    {"exit", 0, 0, G_OPTION_ARG_NONE, &wants_exit,
     "Print the point where a Java method returns or throws", NULL},
    OPTION_JSON,
    OPTION_SOCKET,
    {0},
};

static void print_attach_point(const json_t *item) {
    puts(item_text(item, "probe"));
}

struct version {
    const struct code_symbol *symbol;
    bool is_exact, is_bytecode, is_called;
    bool has_namesake;
};

static bool is_better(const struct version *a, const struct version *b) {
    if (a->is_exact != b->is_exact)
        return a->is_exact;
    if (a->is_called != b->is_called)
        return a->is_called;
    return a->symbol->span.since >= b->symbol->span.since;
}

/* Of each function that matches, the version that calls most likely enter. */
static GHashTable *best_versions(struct process_code *code, const char *text) {
    GHashTable *versions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(Pattern) pattern = pattern_new(text);
    g_autoptr(GArray) mappings = NULL;
    for (const struct code_symbol *symbol = NULL; (symbol = process_code_next(code, symbol));) {
        enum match match = pattern_match(pattern, symbol->symbol);
        if (match == MATCH_NONE)
            continue;
        struct version version = {symbol, match == MATCH_EXACT,
                                  .is_bytecode = is_bytecode(code, symbol, &mappings)};
        version.is_called = !version.is_bytecode && !why_not_called(symbol->symbol);
        char *function = function_of(symbol->symbol);
        const struct version *other = g_hash_table_lookup(versions, function);
        if (other && !is_better(&version, other))
            version = *other;
        version.has_namesake = other;
        g_hash_table_insert(versions, function, g_memdup2(&version, sizeof version));
    }
    return versions;
}

/* On failure it has no symbol. */
static struct version find_symbol(struct process_code *code, const char *text, GError **error) {
    g_autoptr(GHashTable) versions = best_versions(code, text);
    g_autoptr(GPtrArray) symbols =
        g_hash_table_size(versions) ? g_ptr_array_new() : live_symbols(code);
    g_autoptr(GList) list = g_hash_table_get_values(versions);
    for (const GList *each = list; each; each = each->next)
        g_ptr_array_add(symbols, (gpointer)((struct version *)each->data)->symbol);
    g_autoptr(GPtrArray) names = names_of(symbols);
    const char *name = choose_symbol(text, names, code->pid, error);
    g_autofree char *function = name ? function_of(name) : NULL;
    return name ? *(struct version *)g_hash_table_lookup(versions, function) : (struct version){0};
}

#ifdef __x86_64__
#define WATCHED_BYTES 8 /* the only length that the kernel takes for an instruction */
#else
#define WATCHED_BYTES 4
#endif

static const char *why_no_watchpoint(const struct process_code *code, struct version found) {
    const char *name = found.symbol->symbol;
    /* A watchpoint would see only the launcher's thread, which runs no Java. */
    if (process_is_jvm(code->pid))
        return "it is in anonymous memory; 'stubscope attach --probes' moves a JVM's stubs out of "
               "that, and a method is probed by its name without the tier";
    if (found.is_bytecode)
        return IS_BYTECODE;
    return why_not_called(name) ?: found.has_namesake ? why_namesakes_differ(code, name) : NULL;
}

static enum exit_status print_watchpoint(struct process_code *code, struct version found) {
    const struct code_symbol *symbol = found.symbol;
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

static json_t *uprobe_item(const struct process_code *code, const struct code_symbol *symbol,
                           GError **error) {
    struct probe_point point;
    if (!process_code_probe_point(code, symbol, &point)) {
        fail_with(error, ERROR_SYSTEM, "%s is in no image, so it takes no uprobe", symbol->symbol);
        return NULL;
    }
    g_autofree char *image = process_image_path(code->pid, point.image, error);
    return image ? probe_item(symbol->symbol, image, point.symbol, point.offset, error) : NULL;
}

static json_t *method_item(struct process_code *code, const char *group, const char *method,
                           GError **error) {
    g_autofree char *name = g_strconcat(group, "::", method, NULL);
    const struct code_symbol *symbol = find_symbol(code, name, error).symbol;
    return symbol ? uprobe_item(code, symbol, error) : NULL;
}

/* Standard output has one point, so that it can be pasted into a program. */
static enum exit_status probe_method(pid_t pid, const char *pattern) {
    g_autoptr(GError) error = NULL;
    g_autofree char *method = add_attach_points(pid, pattern, &error);
    g_autoptr(ProcessCode) code = method ? read_process_code(pid, &error) : NULL;
    json_auto_t *entry = code ? method_item(code, POINT_ENTRY_GROUP, method, &error) : NULL;
    json_auto_t *leave = entry ? method_item(code, POINT_EXIT_GROUP, method, &error) : NULL;
    if (!leave)
        return fail("%s", error->message);
    if (!wants_exit)
        print_item(json_incref(entry), print_attach_point);
    if (wants_exit || common_options.json)
        print_item(json_incref(leave), print_attach_point);
    fflush(stdout);
    if (!wants_exit && !common_options.json)
        notice("its exit, which --exit prints, is %s", item_text(leave, "probe"));
    notice("%s keeps its attach points until 'stubscope detach %d'", method, pid);
    return STATUS_OK;
}

static enum exit_status probe_process(pid_t pid, const char *name) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcessCode) code = read_process_code(pid, &error);
    if (!code)
        return fail("%s", error->message);
    if (code->ended)
        return fail("cannot probe process %d: it has ended", pid);
    struct version found = find_symbol(code, name, &error);
    if (!found.symbol)
        return fail("%s", error->message);
    if (!process_code_probe_point(code, found.symbol, &(struct probe_point){0}))
        return print_watchpoint(code, found);
    json_t *item = uprobe_item(code, found.symbol, &error);
    if (!item)
        return fail("%s", error->message);
    print_item(item, print_attach_point);
    return STATUS_OK;
}

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    pid_t pid = common_options.pid;
    if (pid && names_java_method(operands[0]) && process_is_jvm(pid))
        return probe_method(pid, operands[0]);
    if (wants_exit)
        return fail_usage("--exit needs -p with a JVM, and a method such as 'Cart.add(int, long)'");
    if (pid)
        return probe_process(pid, operands[0]);
    return relay(json_pack("{ss so}", "command", "probe", "symbol", json_text(operands[0])),
                 print_attach_point);
}

const struct command command_probe = {
    .name = "probe",
    .operands = "SYMBOL",
    .summary = "Print the attach point of a symbol or a Java method, for bpftrace",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
