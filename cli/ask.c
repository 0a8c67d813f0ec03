#include "cli/ask.h"

#include <stdio.h>

#include "cli/output.h"
#include "cli/process_code.h"

const char *item_text(const json_t *item, const char *key) {
    const char *text = json_string_value(json_object_get(item, key));
    return text ? text : "";
}

long long item_number(const json_t *item, const char *key) {
    return json_integer_value(json_object_get(item, key));
}

void print_item(json_t *item, item_printer *print) {
    if (common_options.json) {
        print_json_line(item);
        return;
    }
    print(item);
    json_decref(item);
}

static void warn_about_summary(const json_t *summary) {
    static bool warned;
    if (warned)
        return;
    warned = true;
    if (json_is_false(json_object_get(summary, "running")))
        notice_process_has_ended(common_options.pid);
    if (json_is_false(json_object_get(summary, "complete")))
        notice("the daemon has missed some code of process %d", common_options.pid);
}

bool ask_daemon(json_t *request, item_printer *print, GError **error) {
    if (common_options.pid)
        json_object_set_new(request, "pid", json_integer(common_options.pid));
    g_autoptr(Client) client = client_connect(common_options.socket, error);
    if (!client) {
        json_decref(request);
        return false;
    }
    if (!client_send(client, request, error))
        return false;
    for (json_t *item; (item = client_next(client, error));)
        print_item(item, print);
    if (!client_summary(client))
        return false;
    warn_about_summary(client_summary(client));
    return true;
}

enum exit_status relay(json_t *request, item_printer *print) {
    g_autoptr(GError) error = NULL;
    return ask_daemon(request, print, &error) ? STATUS_OK : fail("%s", error->message);
}

bool files_may_answer(const GError *error) {
    return common_options.pid &&
           (error->code == DAEMON_ERROR_ABSENT || error->code == DAEMON_ERROR_RING_OFF ||
            error->code == DAEMON_ERROR_UNKNOWN_PROCESS);
}

void print_symbol(const json_t *item) {
    printf("%-18s %8lld  %s\n", item_text(item, "address"), item_number(item, "size"),
           item_text(item, "symbol"));
}
