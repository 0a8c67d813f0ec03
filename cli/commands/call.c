#include <stdio.h>

#include "cli/ask.h"
#include "daemon/items.h"

static char *count_text;

static const GOptionEntry options[] = {
    {"count", 'n', 0, G_OPTION_ARG_STRING, &count_text, "How many calls (default 1)", "N"},
    OPTION_JSON,
    OPTION_SOCKET,
    {0},
};

static void print_calls(const json_t *item) {
    long long count = item_number(item, "count");
    printf("%s: %lld call%s in %.3f ms\n", item_text(item, "symbol"), count, count == 1 ? "" : "s",
           (double)item_number(item, "nanoseconds") / 1e6);
}

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    guint64 calls = 1;
    if (count_text && !g_ascii_string_to_unsigned(count_text, 10, 0, G_MAXINT64, &calls, NULL))
        return fail_usage("--count takes a whole number, not '%s'", count_text);
    return relay(json_pack("{ss so sI}", "command", "call", "symbol", json_text(operands[0]),
                           "count", (json_int_t)calls),
                 print_calls);
}

const struct command command_call = {
    .name = "call",
    .operands = "SYMBOL",
    .summary = "Have the daemon call one of its stubs, on scratch data",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
