#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/ask.h"
#include "cli/process_code.h"
#include "daemon/items.h"

#define LATEST_SECOND 9e9

static char *at;

static const GOptionEntry options[] = {
    OPTION_PID("Look in this process, not among the daemon's stubs"),
    {"at", 0, 0, G_OPTION_ARG_STRING, &at,
     "With -p: name what was there at this time of CLOCK_MONOTONIC", "SECONDS"},
    OPTION_JSON,
    OPTION_SOCKET,
    {0},
};

static void print_resolved(const json_t *item) {
    const char *address = item_text(item, "address");
    if (json_is_null(json_object_get(item, "symbol")))
        printf("%s [unknown]\n", address);
    else
        printf("%s %s+0x%llx\n", address, item_text(item, "symbol"), item_number(item, "offset"));
}

static enum exit_status resolve_from_files(const uint64_t *addresses, int count, uint64_t time) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcessCode) code = read_process_code(common_options.pid, &error);
    if (!code)
        return fail("%s", error->message);
    if (at && !process_code_has_times(code))
        return fail("process %d publishes no times on a known clock; leave out --at",
                    common_options.pid);
    for (int i = 0; i < count; i++) {
        const struct code_symbol *symbol = process_code_symbol_at(code, addresses[i], time);
        print_item(symbol ? resolved_item(addresses[i], facts_of_symbol(symbol))
                          : unresolved_item(addresses[i]),
                   print_resolved);
    }
    return STATUS_OK;
}

static json_t *request_for(const uint64_t *addresses, int count, uint64_t time) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_hex(addresses[i]));
    return json_pack("{ss so so*}", "command", "resolve", "addresses", list, "time",
                     at ? json_integer((json_int_t)time) : NULL);
}

static bool parse_time(const char *text, uint64_t *time) {
    double seconds;
    if (!parse_seconds(text, &seconds) || seconds >= LATEST_SECOND)
        return false;
    *time = clock_from_local((uint64_t)(seconds * NS_PER_SECOND), clock_own_offsets().monotonic);
    return true;
}

static enum exit_status run(int count, char **operands) {
    uint64_t time = TIME_LATEST;
    if (at && !common_options.pid)
        return fail_usage("--at needs -p");
    if (at && !parse_time(at, &time))
        return fail_usage("--at takes seconds, not '%s'", at);
    g_autofree uint64_t *addresses = g_new(uint64_t, count);
    for (int i = 0; i < count; i++)
        if (!parse_address(operands[i], &addresses[i]))
            return fail_usage("'%s' is not a hexadecimal address", operands[i]);

    for (int done = 0; done < count; done += RESOLVE_MAX_ADDRESSES) {
        g_autoptr(GError) error = NULL;
        json_t *request =
            request_for(addresses + done, MIN(count - done, RESOLVE_MAX_ADDRESSES), time);
        if (!ask_daemon(request, print_resolved, &error))
            return files_may_answer(error)
                       ? resolve_from_files(addresses + done, count - done, time)
                       : fail("%s", error->message);
    }
    return STATUS_OK;
}

const struct command command_resolve = {
    .name = "resolve",
    .operands = "ADDRESS...",
    .summary = "Give the symbol and offset of each address",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .options = options,
    .run = run,
};
