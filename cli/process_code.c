#include "cli/process_code.h"

#include "cli/command.h"
#include "profile/code/follow.h"

void notice_process_has_ended(pid_t pid) {
    notice("process %d has ended; this is the code that it had", pid);
}

struct process_code *read_process_code(pid_t pid, GError **error) {
    g_autoptr(ProcessCode) code = process_code_open_with_gdb_list(pid, error);
    if (!code || !process_code_update(code, UPDATE_KNOWN_FILES, error))
        return NULL;
    g_autoptr(GPtrArray) damage = g_ptr_array_new_with_free_func(g_free);
    process_code_list_damage(code, damage);
    for (guint i = 0; i < damage->len; i++)
        notice("%s", (const char *)damage->pdata[i]);
    const struct code_source *stopped = process_code_stopped_journal(code);
    if (stopped)
        notice("%s stopped early, perhaps because the disk was full; its names hold only for "
               "earlier times",
               stopped->path);
    if (code->ended)
        notice_process_has_ended(pid);
    return g_steal_pointer(&code);
}

GPtrArray *live_symbols(struct process_code *code) {
    GPtrArray *symbols = g_ptr_array_new();
    for (const struct code_symbol *symbol = NULL; (symbol = process_code_next(code, symbol));)
        g_ptr_array_add(symbols, (gpointer)symbol);
    return symbols;
}

GPtrArray *names_of(const GPtrArray *symbols) {
    GPtrArray *names = g_ptr_array_sized_new(symbols->len);
    for (guint i = 0; i < symbols->len; i++)
        g_ptr_array_add(names, ((struct code_symbol *)symbols->pdata[i])->symbol);
    return names;
}
