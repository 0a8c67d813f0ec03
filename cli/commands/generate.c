#include <string.h>

#include "cli/ask.h"
#include "daemon/items.h"

static const GOptionEntry options[] = {OPTION_JSON, OPTION_SOCKET, {0}};

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    const char *kind = operands[0];
    if (strcmp(kind, "adapter") == 0)
        return relay(json_pack("{ss ss so}", "command", "generate", "kind", kind, "signature",
                               json_text(operands[1])),
                     print_symbol);
    if (strcmp(kind, "copy") != 0)
        return fail_usage("cannot generate '%s': ask for a copy or an adapter", kind);
    guint64 bytes;
    if (!g_ascii_string_to_unsigned(operands[1], 10, 1, G_MAXINT64, &bytes, NULL))
        return fail_usage("'%s' is not a positive number of bytes", operands[1]);
    return relay(
        json_pack("{ss ss sI}", "command", "generate", "kind", kind, "bytes", (json_int_t)bytes),
        print_symbol);
}

const struct command command_generate = {
    .name = "generate",
    .operands = "copy BYTES | adapter SIGNATURE",
    .summary = "Have the daemon generate a stub",
    .min_operands = 2,
    .max_operands = 2,
    .options = options,
    .run = run,
};
