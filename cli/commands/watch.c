#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/ask.h"

static const GOptionEntry options[] = {
    OPTION_PID("Show only this process's events"),
    OPTION_JSON,
    OPTION_SOCKET,
    {0},
};

static void print_event(const json_t *item) {
    const char *event = item_text(item, "event");
    printf("%-6s %7lld  ", event, item_number(item, "pid"));
    if (strcmp(event, "lost") == 0)
        printf("%lld events\n", item_number(item, "count"));
    else
        print_symbol(item);
}

static void convert_time_to_local(json_t *item) {
    json_t *time = json_object_get(item, "time");
    json_integer_set(time, (json_int_t)clock_to_local((uint64_t)json_integer_value(time),
                                                      clock_own_offsets().monotonic));
}

static void exit_at_once(G_GNUC_UNUSED int signal_number) {
    _exit(STATUS_OK);
}

static enum exit_status run(G_GNUC_UNUSED int count, G_GNUC_UNUSED char **operands) {
    /* A signal ends the process without flushing. */
    setlinebuf(stdout);
    signal(SIGINT, exit_at_once);
    signal(SIGTERM, exit_at_once);
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = client_connect(common_options.socket, &error);
    json_t *pid = client && common_options.pid ? json_integer(common_options.pid) : NULL;
    if (!client ||
        !client_send(client, json_pack("{ss so*}", "command", "watch", "pid", pid), &error))
        return fail("%s", error->message);
    for (json_t *item; !ferror(stdout) && (item = client_next(client, &error));) {
        if (strcmp(item_text(item, "event"), "ready") == 0) {
            notice("watching; Ctrl-C ends it");
            json_decref(item);
        } else {
            convert_time_to_local(item);
            print_item(item, print_event);
        }
    }
    return error ? fail("%s", error->message) : STATUS_OK;
}

const struct command command_watch = {
    .name = "watch",
    .summary = "Show code as it is published and retired",
    .options = options,
    .run = run,
};
